"""The client's lines, in and out. A greeting that this command has answered before is answered again at once.

It imports next to nothing, since it runs while the rest loads. What it answers from memory still goes to the
server and through the checks afterwards, and the client is told if the tools turn out to have changed.
"""

import argparse
import contextlib
import hashlib
import json
import os
import sys
import threading
from collections import deque
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import IO, Any

from plainview.system.state_dir import named_state_dir

GREETINGS = ("initialize", "server/discover", "tools/list")
_MAX_REMEMBERED = 8
_TOOLS_CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}

type _Message = dict[str, Any]


class ClientPipe:
    """Call `open` before the others."""

    def __init__(self, state_dir: Path, command_line: Sequence[str]) -> None:
        # The file's time stands for plainview's version, which takes longer to look up.
        name = _digest([list(command_line), str(Path.cwd()), Path(__file__).stat().st_mtime_ns])
        self._file = state_dir.expanduser() / "greetings" / f"{_digest([list(command_line), str(Path.cwd())])}.json"
        self._results: dict[str, Any] = {}
        with contextlib.suppress(OSError, ValueError, TypeError):
            self._results = dict(json.loads(self._file.read_bytes()))
        # Whether to keep this session's greeting for the next.
        self.remembers = False
        # Each key covers the greetings before it too. It is empty once the greeting is over.
        self._key, self._is_from_memory = name, True
        # By request id: its key, and whether the client has had its answer.
        self._greetings: dict[str, tuple[str, bool]] = {}
        self._lines: deque[tuple[str, _Message]] = deque()
        # The id of a request that the client has had answered and the server has not. What came after it waits.
        self._replaying: str | None = None
        self._has_ended = False
        self._changed, self._writing = threading.Condition(), threading.Lock()
        self._out: IO[bytes] | None = None

    @property
    def has_memory(self) -> bool:
        return bool(self._results)

    def open(self) -> None:
        if self._out is None:
            self._out = os.fdopen(os.dup(1), "wb")
            os.dup2(2, 1)  # A stray print must not reach the client.
            # A reader of its own, since a thread that is blocked on sys.stdin stops the interpreter from exiting.
            source = os.fdopen(os.dup(0), encoding="utf-8-sig", errors="replace")
            threading.Thread(target=self._read, args=[source], name="plainview-client", daemon=True).start()

    def readline(self) -> str:
        with self._changed:
            self._changed.wait_for(lambda: self._has_ended or (self._lines and not self._must_wait()))
            if not self._lines:
                return ""
            line, message = self._lines.popleft()
            if "method" in message and self._greetings.get(_id(message), ("", False))[1]:
                self._replaying = _id(message)
            return line

    def write(self, line: str) -> None:
        with self._changed:
            message = _parse(line) if self._greetings else {}
            key, was_answered = ("", False) if "method" in message else self._greetings.pop(_id(message), ("", False))
            if was_answered:
                self._reconcile(key, message)
            if key and "result" in message:
                self._remember(key, message["result"])
        if not was_answered:
            self._send(line)

    def end(self) -> None:
        """Wakes a waiting `readline`, whose thread might else keep the interpreter from exiting."""
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def _read(self, source: IO[str]) -> None:
        with contextlib.suppress(OSError):
            for line in source:
                with self._changed:
                    message = _parse(line) if self._key or self._greetings else {}
                    if "method" in message and "id" in message:
                        self._greet(message)
                    is_reply = "id" in message and "method" not in message  # The server may be waiting for it.
                    (self._lines.appendleft if is_reply else self._lines.append)((line, message))
                    self._changed.notify_all()
        self.end()

    def _greet(self, request: _Message) -> None:
        if not self._key or request["method"] not in GREETINGS:
            self._key = ""
            return
        key = _digest([self._key, request["method"], request.get("params")])
        # A later list may hold a page's tools.
        self._key = "" if request["method"] == "tools/list" else key
        self._is_from_memory &= key in self._results
        self._greetings[_id(request)] = key, self._is_from_memory
        if self._is_from_memory:
            self._send(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": self._results[key]}) + "\n")

    def _must_wait(self) -> bool:
        message = self._lines[0][1]
        return self._replaying is not None and ("method" in message or "id" not in message)

    def _reconcile(self, key: str, reply: _Message) -> None:
        """The true answer to what was answered from memory has come."""
        if "error" in reply:  # Whatever was asked meanwhile rested on that answer.
            self._file.unlink(missing_ok=True)
            for _, request in self._lines:
                if "method" in request and "id" in request and not self._greetings.pop(_id(request), ("", False))[1]:
                    self._send(json.dumps(reply | {"id": request["id"]}) + "\n")
            self._lines.clear()
        elif reply["result"].get("tools") != self._results.get(key, {}).get("tools"):
            self._send(json.dumps(_TOOLS_CHANGED) + "\n")
        self._replaying = None
        self._changed.notify_all()

    def _remember(self, key: str, result: Any) -> None:
        if self.remembers and self._results.get(key) != result:
            self._results.pop(key, None)
            self._results = dict([*self._results.items(), (key, result)][-_MAX_REMEMBERED:])
            with contextlib.suppress(OSError):
                self._file.parent.mkdir(mode=0o700, exist_ok=True)
                draft = self._file.with_suffix(f".{os.getpid()}")
                draft.write_text(json.dumps(self._results))
                draft.replace(self._file)

    def _send(self, line: str) -> None:
        assert self._out
        with self._writing:
            self._out.write(line.encode())
            self._out.flush()


@cache
def own_pipe() -> ClientPipe:
    """This command's. Loading the parser of options takes longer than a greeting, so it can come before that."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--state-dir", nargs="?")
    pipe = ClientPipe(named_state_dir(parser.parse_known_args()[0].state_dir), sys.argv)
    if pipe.has_memory:  # The same command has passed its checks before.
        pipe.open()
    return pipe


def _parse(line: str) -> _Message:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(line), dict):
            return message
    return {}


def _id(message: _Message) -> str:
    return json.dumps(message["id"]) if "id" in message else ""


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
