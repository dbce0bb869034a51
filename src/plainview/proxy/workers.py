"""Processes that do the parsing, so that a hard page never stalls the proxy and can be killed."""

import asyncio
import contextlib
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

from plainview.proxy.worker import LENGTH

MAX_WORKERS = 8


class WorkerDiedError(Exception):
    """The process ended before it answered."""


class _Worker:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "plainview.proxy.worker"]
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL)
        self._socket.setblocking(False)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def call(self, job: bytes) -> bytearray:
        try:
            await asyncio.get_running_loop().sock_sendall(self._socket, LENGTH.pack(len(job)) + job)
            return await self._read(*LENGTH.unpack(await self._read(LENGTH.size)))
        except ConnectionError as error:
            raise WorkerDiedError from error

    async def _read(self, size: int) -> bytearray:
        buffer = bytearray(size)
        unfilled = memoryview(buffer)
        while unfilled:
            count = await asyncio.get_running_loop().sock_recv_into(self._socket, unfilled)
            if not count:
                raise WorkerDiedError
            unfilled = unfilled[count:]
        return buffer

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.close()


class Lane:
    """Calls that go to the same worker whenever it is free, so that each finds what the last one left there."""

    def __init__(self, pool: "WorkerPool") -> None:
        self._pool = pool
        self._last: _Worker | None = None

    async def run[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a module-level function in a worker. Cancelling the call, as a time-out does, kills that worker."""
        job = pickle.dumps((function, arguments))
        async with self._pool.lend(self._last) as worker:
            self._last = worker
            reply = await worker.call(job)
        result: T
        result, error = pickle.loads(reply)
        if error:
            raise error
        return result


class WorkerPool:
    def __init__(self, size: int | None = None) -> None:
        self._size = size or min(max(os.cpu_count() or 1, 2), MAX_WORKERS)
        self._workers: set[_Worker] = set()
        # Last in, first out: the worker that was just used has the warmest caches.
        self._idle: list[_Worker] = []
        self._free = asyncio.Semaphore(self._size)

    def start(self) -> None:
        """Have two workers ready. More are started when pages arrive together."""
        self._idle = [self._spawn() for _ in range(min(self._size, 2))]

    @property
    def idle(self) -> int:
        return len(self._idle)

    async def run[T](self, function: Callable[..., T], *arguments: Any) -> T:
        return await Lane(self).run(function, *arguments)

    @contextlib.asynccontextmanager
    async def lend(self, preferred: _Worker | None) -> AsyncIterator[_Worker]:
        async with self._free:
            if preferred in self._idle:
                self._idle.sort(key=lambda worker: worker is preferred)
            worker = self._take()
            try:
                yield worker
            except BaseException:
                self._retire(worker)
                raise
            self._idle.append(worker)

    def close(self) -> None:
        for worker in list(self._workers):
            self._retire(worker)

    def _take(self) -> _Worker:
        with contextlib.suppress(IndexError):
            while not (worker := self._idle.pop()).alive:
                self._retire(worker)
            return worker
        return self._spawn()

    def _spawn(self) -> _Worker:
        self._workers.add(worker := _Worker())
        return worker

    def _retire(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        worker.kill()
