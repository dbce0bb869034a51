"""Processes that do the parsing, so that a hard page never stalls the proxy and can be killed."""

import asyncio
import contextlib
import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Callable
from typing import Any

from plainview.proxy.worker import LENGTH

MAX_WORKERS = 8
_READY_WORKERS = 2
_SPARE_SECONDS = 30
# A job of this size may take seconds, so such jobs leave one worker to all the others.
_LONG_JOB_BYTES = 1 << 20
# A result of this size took hundreds of megabytes to make, and only a new process gives all of them back.
_BLOATING_REPLY_BYTES = 4 << 20
# Otherwise glibc returns each page's buffers to the system, and the next page faults them in again.
_KEEP_BUFFERS = {"MALLOC_MMAP_THRESHOLD_": str(8 << 20), "MALLOC_TRIM_THRESHOLD_": str(16 << 20)}


class WorkerDiedError(Exception):
    """The process ended before it answered."""


class _Worker:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "plainview.proxy.worker"]
            environment = _KEEP_BUFFERS | dict(os.environ)
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, env=environment)
        self._socket.setblocking(False)
        self.is_bloated = False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def call(self, job: bytes) -> bytearray:
        try:
            await asyncio.get_running_loop().sock_sendall(self._socket, LENGTH.pack(len(job)) + job)
            (size,) = LENGTH.unpack(await self._read(LENGTH.size))
            self.is_bloated = size > _BLOATING_REPLY_BYTES
            return await self._read(size)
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
        self._socket.close()
        # Tearing down a large process takes long enough to stall other requests.
        threading.Thread(target=self._process.wait).start()


class Lane:
    """Calls that go to the same worker whenever it is free, so that each finds what the last one left there."""

    def __init__(self, pool: "WorkerPool") -> None:
        self._pool = pool
        self._last: _Worker | None = None

    async def run[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a module-level function in a worker. Cancelling the call, as a time-out does, kills that worker."""
        job = pickle.dumps((function, arguments))
        async with self._pool.lend(self._last, is_long=len(job) > _LONG_JOB_BYTES) as worker:
            self._last = worker
            reply = await worker.call(job)
        result: T
        result, error = pickle.loads(reply)
        if error:
            raise error
        return result


class WorkerPool:
    def __init__(self, size: int | None = None) -> None:
        self._size = size or min(max(os.cpu_count() or 1, _READY_WORKERS), MAX_WORKERS)
        self._ready = 0
        self._workers: set[_Worker] = set()
        # Last in, first out: the worker that was just used has the warmest caches.
        self._idle: list[_Worker] = []
        self._free = asyncio.Semaphore(self._size)
        self._free_for_long = asyncio.Semaphore(max(self._size - 1, 1))
        self._shrinking: asyncio.TimerHandle | None = None

    def start(self) -> None:
        """Keep two workers ready. More are started when pages arrive together, and stopped when they are spare."""
        self._ready = min(self._size, _READY_WORKERS)
        self._replenish()

    @property
    def idle(self) -> int:
        return len(self._idle)

    async def run[T](self, function: Callable[..., T], *arguments: Any) -> T:
        return await Lane(self).run(function, *arguments)

    @contextlib.asynccontextmanager
    async def lend(self, preferred: _Worker | None, *, is_long: bool) -> AsyncIterator[_Worker]:
        async with self._free_for_long if is_long else contextlib.nullcontext(), self._free:
            worker = self._take(preferred)
            is_reusable = False
            try:
                yield worker
                is_reusable = not worker.is_bloated
            finally:
                if is_reusable:
                    self._idle.append(worker)
                else:
                    self._retire(worker)
                    self._replenish()

    def close(self) -> None:
        self._ready = 0
        self._idle.clear()
        for worker in list(self._workers):
            self._retire(worker)

    def _take(self, preferred: _Worker | None) -> _Worker:
        while self._idle:
            worker = self._idle.pop(self._idle.index(preferred) if preferred in self._idle else -1)
            if worker.alive:
                break
            self._retire(worker)
        else:
            worker = self._spawn()
        if len(self._workers) - len(self._idle) > _READY_WORKERS:
            if self._shrinking:
                self._shrinking.cancel()
            self._shrinking = asyncio.get_running_loop().call_later(_SPARE_SECONDS, self._shrink)
        return worker

    def _shrink(self) -> None:
        while self._idle and len(self._workers) > _READY_WORKERS:
            self._retire(self._idle.pop(0))
        if len(self._workers) > _READY_WORKERS:
            self._shrinking = asyncio.get_running_loop().call_later(_SPARE_SECONDS, self._shrink)

    def _replenish(self) -> None:
        while len(self._workers) < self._ready:
            self._idle.insert(0, self._spawn())

    def _spawn(self) -> _Worker:
        self._workers.add(worker := _Worker())
        return worker

    def _retire(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        worker.kill()
