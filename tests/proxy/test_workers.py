import asyncio
import sys

import pytest

from plainview.content.values import UnreadableError
from plainview.proxy.worker import MAX_MEMORY_BYTES
from plainview.proxy.workers import WorkerPool


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_job_past_the_memory_limit_is_refused_and_the_worker_goes_on():
    async def overreach():
        pool = WorkerPool(1)
        try:
            with pytest.raises(UnreadableError, match="GiB of memory"):
                await pool.run(bytes, MAX_MEMORY_BYTES)
            return await pool.run(len, "heron")
        finally:
            pool.close()

    assert asyncio.run(overreach()) == 5
