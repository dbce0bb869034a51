"""A greeting that is answered from memory still reaches the server, in order, and is put right if it was stale."""

import json
import subprocess
import sys

# Stands for the wrapper. It starts to read only once told to, and lists the tools that it is given.
WRAPPER = """
import json, sys, time
from pathlib import Path
from plainview.mcp.client_pipe import ClientPipe
folder, tools = Path(sys.argv[1]), sys.argv[2:]
pipe = ClientPipe(folder, ["mcp"])
pipe.remembers = True
pipe.open()
while not (folder / "loaded").exists():
    time.sleep(0.01)
seen = []
while line := pipe.readline():
    seen.append((request := json.loads(line))["method"])
    outcome = {"result": {"tools": tools} if request["method"] == "tools/list" else {"seen": seen}}
    if "id" in request:
        pipe.write(json.dumps({"id": request["id"], **(outcome if tools else {"error": "no browser"})}) + "\\n")
"""


def converse(folder, *tools, is_remembered=True):
    """The tools that the client is given, and all that it gets from its first call on."""
    loaded = folder / "loaded"
    loaded.unlink() if is_remembered else loaded.touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRAPPER, folder, *tools], **pipes) as process:

        def send(**message):
            print(json.dumps(message), file=process.stdin, flush=True)

        def receive():
            return json.loads(process.stdout.readline())

        send(id=1, method="initialize")
        receive()
        send(method="notifications/initialized")
        send(id=2, method="tools/list")
        listed = receive()["result"]["tools"]
        send(id=3, method="tools/call")
        loaded.touch()
        rest = [receive()]
        while rest[-1].get("id") != 3:
            rest.append(receive())
    return listed, rest


def test_a_greeting_is_answered_before_anything_has_loaded(tmp_path):
    first = converse(tmp_path, "click", is_remembered=False)
    assert first[1][0]["result"]["seen"] == ["initialize", "notifications/initialized", "tools/list", "tools/call"]
    assert converse(tmp_path, "click") == first


def test_the_client_is_told_that_the_tools_have_changed(tmp_path):
    converse(tmp_path, "click", is_remembered=False)
    listed, (notice, _) = converse(tmp_path, "click", "type")
    assert (listed, notice["method"]) == (["click"], "notifications/tools/list_changed")
    assert converse(tmp_path, "click", "type")[0] == ["click", "type"]


def test_a_failed_start_fails_the_call_that_waited_for_it(tmp_path):
    converse(tmp_path, "click", is_remembered=False)
    assert converse(tmp_path)[1] == [{"id": 3, "error": "no browser"}]
