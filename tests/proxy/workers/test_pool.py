import asyncio
import os
import signal
import sys
from pathlib import Path

import pytest
from support.proxy import eventually

from plainview.content.values import Document, UnreadableError
from plainview.proxy.workers import pool
from plainview.proxy.workers.pool import Lane, WorkerPool
from plainview.proxy.workers.process import MAX_MEMORY_BYTES


def in_pool(size, scenario):
    async def run():
        pool = WorkerPool(size)
        pool.start()
        try:
            return await scenario(pool)
        finally:
            pool.close()

    return asyncio.run(run())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_job_past_the_memory_limit_is_refused_and_the_worker_goes_on():
    async def overreach(pool):
        with pytest.raises(UnreadableError, match="GiB of memory"):
            await pool.run(bytes, MAX_MEMORY_BYTES)
        return await pool.run(len, "heron")

    assert in_pool(1, overreach) == 5


def test_long_jobs_leave_a_worker_to_short_ones():
    async def scenario(pool):
        endless = "import time; time.sleep(600) #" + " " * (2 << 20)
        jobs = [asyncio.create_task(pool.run(exec, endless)) for _ in range(2)]
        await asyncio.sleep(0)
        return await pool.run(len, "heron"), [job.done() for job in jobs]

    assert in_pool(2, scenario) == (5, [False, False])


def test_a_worker_that_made_a_huge_result_is_replaced():
    async def scenario(pool):
        before = await pool.run(os.getpid)
        await pool.run(bytes, 5 << 20)
        return before, await pool.run(os.getpid)

    before, after = in_pool(1, scenario)
    assert before != after


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
@pytest.mark.parametrize("template_dies", [False, True])
def test_a_job_that_is_given_up_has_its_worker_killed(template_dies):
    def has_ended(pid):
        try:
            return not Path(f"/proc/{pid}/cmdline").read_text()
        except OSError:
            return True

    async def scenario(pool):
        worker, template = await pool.run(os.getpid), await pool.run(os.getppid)
        endless = asyncio.create_task(pool.run(exec, "while True: pass"))
        await asyncio.sleep(0.05)
        if template_dies:
            os.kill(template, signal.SIGKILL)
            os.waitid(os.P_PID, template, os.WEXITED | os.WNOWAIT)
        endless.cancel()
        await asyncio.wait([endless])
        eventually(lambda: has_ended(worker))

    in_pool(2, scenario)


def test_spare_workers_are_stopped(monkeypatch):
    monkeypatch.setattr(pool, "_SPARE_SECONDS", 0.01)

    async def scenario(pool):
        used = set(await asyncio.gather(*(pool.run(os.getpid) for _ in range(3))))
        await asyncio.sleep(0.05)
        return len(used), pool.idle

    assert in_pool(3, scenario) == (3, 2)


def test_a_lane_finds_its_own_document_whatever_the_worker_did_meanwhile():
    async def scenario(pool):
        one, other = (Lane(pool, Document(body)) for body in (b"heron", b"crane"))
        return [await lane.run(getattr, Document, "body") for lane in (one, one, other, one)]

    assert in_pool(1, scenario) == [b"heron", b"heron", b"crane", b"heron"]
