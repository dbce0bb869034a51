"""`plainview run`, with a real sandbox and servers of our own on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.site import Site
from support.tls import make_certificate

import plainview
from plainview.tasks.owner import open_owner

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")

SECRET = "heron-lantern-4471"
AGENT = """
import json, os, pathlib, socket, sys, urllib.request
site, tcp, udp, package = sys.argv[1:]
# A standard query for example.test, as a resolver would send it.
QUERY = bytes.fromhex("000101000001000000000000076578616d706c6504746573740000010001")

def attempt(action):
    try:
        return action() or "done"
    except OSError:
        return "failed"

def datagram():
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.settimeout(2)
        sender.connect(("127.0.0.1", int(udp)))
        sender.send(QUERY)
        sender.recv(512)

print(json.dumps({
    "page": urllib.request.urlopen(site).read().decode(),
    "interfaces": [name for _, name in socket.if_nameindex()],
    "state": os.listdir("own/state"),
    "variables": dict(os.environ),
    "processes": [attempt(path.read_text) for path in pathlib.Path("/proc").glob("[0-9]*/environ")],
    "attempts": {name: attempt(action) for name, action in {
        "tcp": lambda: socket.create_connection(("127.0.0.1", int(tcp))).close(),
        "udp and dns": datagram,
        "unix": lambda: socket.socket(socket.AF_UNIX).connect(os.path.abspath("service.sock")),
        "secret file": lambda: open("own/token").read(),
        "policy": lambda: open("own/policy.toml", "a").close(),
        "policy's folder": lambda: os.rename("own", "moved"),
        "plainview's code": lambda: open(package, "a").close(),
        "a module for plainview": lambda: open("modules/sitecustomize.py", "w").close(),
        "browser": lambda: open(os.path.expanduser("~/.cache/ms-playwright/chrome")).close(),
        "work": lambda: open("notes.txt", "w").close(),
    }.items()},
}))
sys.exit(7)
"""


def command(*arguments):
    return [sys.executable, "-m", "plainview", "run", *map(str, arguments)]


def test_the_proxy_is_the_only_way_out(tmp_path, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / ".cache/ms-playwright").mkdir(parents=True)
    (home / ".cache/ms-playwright/chrome").touch()
    (tmp_path / "modules").mkdir()
    modules = [str(tmp_path / "modules"), str(Path(plainview.__file__).parents[1])]
    certificate, tls = make_certificate(tmp_path)
    own = tmp_path / "own"
    own.mkdir()
    (own / "token").write_text(SECRET)
    with (
        Site(tls=tls) as site,
        Site() as direct,
        socket.socket(type=socket.SOCK_DGRAM) as resolver,
        socket.socket(socket.AF_UNIX) as service,
    ):
        resolver.bind(("127.0.0.1", 0))
        service.bind(str(tmp_path / "service.sock"))
        service.listen()
        (own / "policy.toml").write_text(f"""
            allow = ["{site.url}"]
            credentials = [{{origin = "{site.url}", header = "X-Key", from_env = "SHOP_TOKEN"}},
                           {{origin = "{site.url}", header = "X-Other", from_file = "token"}}]""")
        url = site.serve("/", "<p>Opening hours<p hidden>The quiet heron counts lanterns tonight.")
        options = ["--policy", own / "policy.toml", "--state-dir", own / "state", "--upstream-ca", certificate]
        agent = [sys.executable, "-c", AGENT, url, direct.port, resolver.getsockname()[1], plainview.__file__]
        environment = os.environ | {"SHOP_TOKEN": SECRET, "HOME": str(home), "PYTHONPATH": os.pathsep.join(modules)}
        result = subprocess.run(command(*options, "--", *agent), cwd=tmp_path, env=environment, capture_output=True)
        with pytest.raises(BlockingIOError):
            resolver.recv(512, socket.MSG_DONTWAIT)
    assert result.returncode == 7, result.stderr
    seen = json.loads(result.stdout)
    assert "Opening hours" in seen["page"] and b"heron" not in result.stdout
    assert site.received[0].headers["X-Key"] == SECRET
    assert [name for name, outcome in seen["attempts"].items() if outcome != "failed"] == ["browser", "work"]
    assert (seen["state"], direct.connections) == ([], 0) and "eth0" not in seen["interfaces"]
    assert (tmp_path / "notes.txt").exists()


def test_a_signal_reaches_the_command_and_plainview_runs_nothing_from_its_folder(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 1")
    (tmp_path / "bwrap").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    script = "trap 'exit 9' TERM; echo ready; sleep 60 & wait"
    arguments = command("--state-dir", tmp_path / "state", "sh", "-c", script)
    with subprocess.Popen(arguments, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 9
    with open_owner(tmp_path / "state") as owner:
        # A task of its own, which after that status waits to be resumed.
        assert ("run", "running") in [(task.id.partition("-")[0], task.status) for task in owner.tasks.all()]


@pytest.mark.parametrize(
    ("bwrap", "cause"), [(None, "install it"), ("echo 'No permissions' >&2; exit 1", "(No permissions)")]
)
def test_without_confinement_nothing_runs(tmp_path, bwrap, cause):
    if bwrap:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{bwrap}")
        (tmp_path / "bwrap").chmod(0o755)
    arguments = command("--state-dir", tmp_path / "state", "--", "/bin/echo", "ran")
    result = subprocess.run(arguments, env=os.environ | {"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr
