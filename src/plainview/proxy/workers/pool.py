"""Processes that do the parsing, so that a hard page never stalls the proxy and can be killed."""

import asyncio
import contextlib
import pickle
import socket
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

from plainview.content.values import Document
from plainview.proxy.workers.backlog import Backlog
from plainview.proxy.workers.process import LENGTH
from plainview.proxy.workers.starting import Kill, Template, is_template_prepared, start_afresh
from plainview.system.cpus import usable_cpus
from plainview.system.forking import CAN_FORK

MAX_WORKERS = 8
_READY_WORKERS = 2
_SPARE_SECONDS = 30
# A job of this size may take seconds, so such jobs leave one worker to all the others.
_LONG_JOB_BYTES = 1 << 20
# A result of this size took hundreds of megabytes to make, and only a new process gives all of them back.
_BLOATING_REPLY_BYTES = 4 << 20
# A page then crosses in one write, without waiting for the other side to be scheduled.
_SOCKET_BYTES = 1 << 20


class WorkerDiedError(Exception):
    """The process ended before it answered."""


class _Worker:
    def __init__(self, start: Callable[[socket.socket], Kill]) -> None:
        self._socket, theirs = socket.socketpair()
        for end in (self._socket, theirs):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)
        with theirs:
            self._kill = start(theirs)
        self._socket.setblocking(False)
        self.is_bloated = False
        self._document: Document | None = None

    @property
    def alive(self) -> bool:
        """Between jobs a worker sends nothing, so its socket can only be readable because it has ended."""
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    async def call(self, job: bytes, document: Document | None) -> bytearray:
        """The worker keeps the last `document`, so the jobs for one page need it sent only once."""
        frames = [job]
        if document and document is not self._document:
            self._document, frames = document, [pickle.dumps(document), job]
        try:
            data = b"".join([part for frame in frames for part in (LENGTH.pack(len(frame)), frame)])
            await asyncio.get_running_loop().sock_sendall(self._socket, data)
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
        self._kill()
        self._socket.close()


class Lane:
    """Calls that go to the same worker whenever it is free, so that each finds what the last one left there."""

    def __init__(self, pool: "WorkerPool", document: Document | None = None) -> None:
        """The class `Document` among the arguments of a call stands for `document`."""
        self._pool = pool
        self._document = document
        self._last: _Worker | None = None

    async def run[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a module-level function in a worker. Cancelling the call, as a time-out does, kills that worker."""
        job = pickle.dumps((function, arguments))
        size = len(job) + (len(self._document.body) if self._document else 0)
        async with self._pool.lend(self._last, is_long=size > _LONG_JOB_BYTES) as worker:
            self._last = worker
            reply = await worker.call(job, self._document)
        result: T
        result, error = pickle.loads(reply)
        if error:
            raise error
        return result


class WorkerPool:
    def __init__(self, size: int | None = None) -> None:
        self._size = size or min(max(usable_cpus(), _READY_WORKERS), MAX_WORKERS)
        self.backlog = Backlog()
        self._ready = 0
        self._template = Template() if (self._size > 1 and CAN_FORK) or is_template_prepared() else None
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
    def has_policy_loaded(self) -> bool:
        """Any other worker takes a third of a second over its first job from that package."""
        return self._template is not None

    @property
    def idle(self) -> int:
        """With those that are noting a delivered page, and so will be free in a moment."""
        return len(self._idle) + len(self.backlog)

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
        if self._template:
            self._template.close()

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
        start = (
            self._template.copy if self._template else partial(start_afresh, is_ahead=len(self._workers) < self._ready)
        )
        self._workers.add(worker := _Worker(start))
        return worker

    def _retire(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        worker.kill()
