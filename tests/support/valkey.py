"""A real Valkey or Redis server on loopback, which keeps nothing on disk."""

import contextlib
import shutil
import signal
import socket
import subprocess

import redis

from support.proxy import eventually


class Valkey:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(port=self.port, host="127.0.0.1", protocol=2)

    def __enter__(self):
        program = shutil.which("valkey-server") or shutil.which("redis-server")
        assert program, "run `scripts/setup valkey`, or install valkey-server"
        command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._is_listening)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    @contextlib.contextmanager
    def down(self):
        """It comes back empty."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    @contextlib.contextmanager
    def hung(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def contents(self):
        """Every key, document and journal entry."""
        readers = {b"string": self.client.get, b"stream": self.client.xrange}
        return repr([(key, readers.get(self.client.type(key), str)(key)) for key in self.client.scan_iter()])

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
