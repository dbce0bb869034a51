"""The proxies as processes, and what they cost. Linux only, since it reads /proc."""

import asyncio
import contextlib
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

PLAINVIEW = [sys.executable, "-P", "-m", "plainview"]
_MITMDUMP = [str(Path(sys.executable).with_name("mitmdump")), "-q", "--listen-host=127.0.0.1"]


@dataclass
class Cost:
    clock: float = 0
    cpu: float = 0


@dataclass
class Proxy:
    pid: int
    port: int
    start: Cost

    def cpu(self) -> float:
        """Seconds, of every thread of the proxy and its workers."""
        threads = (file for process in _family(self.pid) for file in process.glob("task/*/schedstat"))
        return sum(int(file.read_text().split()[0]) for file in threads) / 1e9

    def megabytes(self) -> float:
        """The proportional set size, in which a page that several processes share is divided among them."""
        return sum(megabytes_in(process / "smaps_rollup", "Pss") for process in _family(self.pid))

    async def settle(self) -> None:
        """Wait until the workers have loaded all that they will."""
        before = -1.0
        while (now := self.cpu()) - before > 0.01:
            before = now
            await asyncio.sleep(0.3)

    @contextlib.contextmanager
    def charging(self, cost: Cost) -> Iterator[None]:
        cpu, clock = self.cpu(), time.perf_counter()
        yield
        cost.clock += time.perf_counter() - clock
        cost.cpu += self.cpu() - cpu


def megabytes_in(file: Path, name: str) -> float:
    return int(re.findall(rf"(?m)^{name}: *\t? *(\d+)", file.read_text())[0]) * 1024 / 1e6


def plainview(*options: str) -> contextlib.AbstractAsyncContextManager[Proxy]:
    return _running([*PLAINVIEW, "proxy", *options], "--port={port}", "--state-dir={folder}")


def mitmdump(*options: str) -> contextlib.AbstractAsyncContextManager[Proxy]:
    return _running([*_MITMDUMP, *options], "--listen-port={port}", "--set=confdir={folder}")


@contextlib.asynccontextmanager
async def _running(command: list[str], *templates: str) -> AsyncIterator[Proxy]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        command = [*command, *(template.format(port=port, folder=folder) for template in templates)]
        started = time.perf_counter()
        # mitmdump prints a traceback for each connection that is open when it stops.
        errors = subprocess.DEVNULL if command[0] == _MITMDUMP[0] else None
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors) as process:
            try:
                while not _is_listening(port):
                    if process.poll() is not None:
                        raise RuntimeError(f"{' '.join(command)} did not start")
                    await asyncio.sleep(0.01)
                own_cpu = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9
                proxy = Proxy(process.pid, port, Cost(time.perf_counter() - started, own_cpu))
                await proxy.settle()
                yield proxy
            finally:
                process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _family(pid: int) -> Iterator[Path]:
    yield (process := Path(f"/proc/{pid}"))
    for children in process.glob("task/*/children"):
        for child in children.read_text().split():
            yield from _family(int(child))
