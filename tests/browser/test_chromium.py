"""The Chromium process: how it fails to start, and that it always ends."""

import os
import socket

import pytest
from support.processes import processes_naming
from support.proxy import eventually

from plainview.browser import chromium, find_chromium
from plainview.browser.chromium import ChromiumProcess, SandboxError
from plainview.errors import PlainviewError


@pytest.fixture
def program(tmp_path):
    def program(script):
        file = tmp_path / "browser"
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
        return file

    return program


@pytest.mark.parametrize(
    ("output", "error", "message"),
    [
        ("[1:FATAL:zygote.cc(1)] No usable sandbox! See", SandboxError, "accept the risk with --no-sandbox$"),
        ("error while loading libnss3.so", PlainviewError, "did not start: error while loading libnss3.so$"),
        ("[1:FATAL:a.cc(1)] Socket path too long\n#0 0x55", PlainviewError, "did not start: Socket path too long$"),
    ],
    ids=["no sandbox", "missing library", "crash with a stack"],
)
def test_a_failed_start_is_one_line_and_leaves_nothing(program, output, error, message):
    process = ChromiumProcess(program(f"echo '{output}' >&2; exit 1"), [], 9)
    with pytest.raises(error, match=message), process:
        pass
    assert not process.folder.exists()


def test_a_browser_that_hangs_is_killed_with_its_children(program, monkeypatch):
    monkeypatch.setattr(chromium, "STOP_SECONDS", 0.2)
    script = """echo 'DevTools listening on ws://127.0.0.1:9/x' >&2; sh -c 'sleep 600; :' "$1" & wait"""
    with ChromiumProcess(program(script), [], 9) as process:
        assert processes_naming(process.folder)
    eventually(lambda: not processes_naming(process.folder))
    assert not process.folder.exists()


def test_a_port_taken_at_the_last_moment_is_reported():
    switches = ["--headless", "--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        process = ChromiumProcess(find_chromium(), switches, taken.getsockname()[1])
        with pytest.raises(PlainviewError, match="is in use"), process:
            pass
    assert not processes_naming(process.folder)
