"""`plainview run -- AGENT` with no policy: the real agents, pip, npm and git, against mocks of the real hosts."""

import hashlib
import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from support.coding import PASSWORD, ROOT, reply

AGENTS = Path(__file__).with_name("agents") / "node_modules"
KEY = "made-up-model-key-0123456789"
JOB = (
    "git checkout -qb agent/note && git commit -qm Note --allow-empty && git push -q origin agent/note && cat README.md"
)
RESULT, ANSWER = b"Kettles cost twelve", "The branch is pushed."


def stream(handler, events):
    named = ((f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)) for event in events)
    reply(handler, "".join(f"{name}data: {data}\n\n" for name, data in named).encode(), "text/event-stream")


def anthropic(handler):
    if is_done := RESULT in handler.body:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    else:
        block = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": JOB})}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{is_done}",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [],
        "usage": usage,
    }
    events = [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn" if is_done else "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    ]
    stream(handler, events)


def openai(handler):
    item = {"type": "function_call", "call_id": "call_1", "name": "exec_command", "arguments": json.dumps({"cmd": JOB})}
    if RESULT in handler.body:
        item = {"type": "message", "role": "assistant", "id": "m", "content": [{"type": "output_text", "text": ANSWER}]}
    events = [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]
    stream(handler, events)


def google(handler):
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": JOB}}}
    content = {"role": "model", "parts": [{"text": ANSWER} if RESULT in handler.body else call]}
    stream(handler, [{"candidates": [{"content": content, "finishReason": "STOP"}]}])


# For each: its arguments, the variable for its key, its API, and the owner's settings, which turn telemetry off.
RUNS = {
    "claude": (
        ["-p", "Push a note.", "--allowedTools", "Bash"],
        "ANTHROPIC_API_KEY",
        ("/v1/messages", anthropic),
        (".claude/settings.json", '{"env": {"DISABLE_TELEMETRY": "1"}}'),
    ),
    "codex": (
        ["exec", "--sandbox", "danger-full-access", "Push a note."],
        "OPENAI_API_KEY",
        ("/v1/responses", openai),
        (".codex/config.toml", "analytics.enabled = false\n"),
    ),
    "gemini": (
        ["--yolo", "--skip-trust", "-m", "gemini-2.5-pro", "-p", "Push a note."],
        "GEMINI_API_KEY",
        ("/v1beta/models/gemini-2.5-pro:streamGenerateContent", google),
        (".gemini/settings.json", '{"privacy": {"usageStatisticsEnabled": false}}'),
    ),
}


@pytest.mark.skipif(not AGENTS.exists(), reason="needs the coding agents; run scripts/setup agents")
@pytest.mark.parametrize("agent", RUNS)
def test_an_agent_takes_a_turn_in_which_it_pushes_a_branch(machine, agent):
    arguments, variable, api, settings = RUNS[agent]
    machine.web.handle(*api)
    machine.write(*settings)
    # Claude Code's install script, which was not run, would only link this binary.
    path = [*AGENTS.glob("@anthropic-ai/claude-code-*"), AGENTS / ".bin"]
    done = machine.run("--", agent, *arguments, path=path, variables={variable: KEY})
    assert (done.returncode, ANSWER in done.stdout) == (0, True), done.stderr
    assert machine.sh("git -C ../../github/acme/app.git log -1 --format='%an %s' agent/note") == "Ann Note\n"
    calls = [call for call in machine.web.received if call.target.startswith(api[0])]
    assert calls and all(KEY in str(call.headers) for call in calls)


def publish_packages(web):
    wheel, tarball = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("tiny.py", "")
        files.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        files.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        files.writestr("tiny-1.0.dist-info/RECORD", "")
    name, digest = "/packages/tiny-1.0-py3-none-any.whl", hashlib.sha256(wheel.getvalue()).hexdigest()
    web.serve(name, wheel.getvalue(), {"Content-Type": "application/octet-stream"})
    web.serve("/simple/tiny/", f'<a href="https://files.pythonhosted.org{name}#sha256={digest}">tiny</a>')

    manifest = {"name": "tiny", "version": "1.0.0"}
    with tarfile.open(fileobj=tarball, mode="w:gz") as files:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(text := json.dumps(manifest).encode())
        files.addfile(entry, io.BytesIO(text))
    name, digest = "/tiny/-/tiny-1.0.0.tgz", hashlib.sha1(tarball.getvalue()).hexdigest()
    web.serve(name, tarball.getvalue(), {"Content-Type": "application/octet-stream"})
    versions = {"1.0.0": manifest | {"dist": {"tarball": f"https://registry.npmjs.org{name}", "shasum": digest}}}
    web.handle("/tiny", lambda handler: reply(handler, {"name": "tiny", "versions": versions, "dist-tags": {}}))
    web.handle("/-/npm/v1/security/advisories/bulk", lambda handler: reply(handler, {}))


def test_pip_npm_and_git_work_and_a_push_goes_only_where_it_was_granted(machine):
    """A script under an agent's name gets that agent's policy."""
    publish_packages(machine.web)
    machine.write("app/package.json", "{}")
    machine.write("app/.npmrc", f"cafile={machine.certificate}\nregistry=https://registry.npmjs.org\n")
    machine.write(".local/state/plainview/always.toml", "actions.approval_timeout = 1")
    machine.write(
        "bin/codex",
        f"""#!/bin/sh -e
        PIP_CONFIG_FILE=/dev/null {sys.executable} -m pip install -q --disable-pip-version-check --target vendor tiny
        npm install --no-update-notifier tiny
        git clone -q https://github.com/acme/lib.git
        git checkout -qb agent/fix && git commit -qm Fix --allow-empty && git push -q
        for refused in "origin HEAD:main" "origin :agent/fix" "https://github.com/acme/lib.git HEAD"; do
            git push -q $refused || echo refused
        done
        env; cat {ROOT}/home/.git-credentials visit.flows || true""",
    )
    done = machine.run("--record", "visit.flows", "--", "codex", path=[ROOT / "home/bin"])
    assert done.returncode == 0, done.stderr
    assert all((machine.work / made).exists() for made in ("vendor/tiny.py", "node_modules/tiny", "lib/README.md"))
    assert "found 0 vulnerabilities" in done.stdout and done.stdout.count("refused") == 3
    refs = "git -C ../../github/acme/{}.git for-each-ref --format='%(refname:short) %(subject)'".format
    assert (machine.sh(refs("app")), machine.sh(refs("lib"))) == ("agent/fix Fix\nmain Start\n", "main Start\n")
    recorded = (machine.work / "visit.flows").read_bytes()
    assert b"/simple/tiny/" in recorded and "/simple/tiny/" not in done.stdout
    assert PASSWORD not in done.stdout + done.stderr
