"""Keeps a running proxy on the latest policy that is valid."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

import structlog

from plainview.errors import PlainviewError
from plainview.policy import Policy
from plainview.proxy.runtime import Runtime

_POLL_SECONDS = 0.25

log = structlog.get_logger()


async def follow_policy(runtime: Runtime, file: Path, load: Callable[[], Policy]) -> None:
    """Runs until cancelled. A change counts once it has stood for one poll, so a half-saved file is not read."""
    applied = seen = _contents(file)
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        before, seen = seen, _contents(file)
        if seen == applied or seen != before:
            continue
        applied = seen
        try:
            policy = await asyncio.to_thread(load)
            await runtime.call(runtime.adopt, policy)
            runtime.audit.append("policy-reloaded", file=str(file))
        except PlainviewError as error:
            log.error("policy not reloaded; the old one stays", reason=str(error))
        except OSError as error:
            log.error("the audit log can't be written", reason=str(error))
        else:
            log.info("policy reloaded", reason=str(file))


def _contents(file: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        return file.expanduser().read_bytes()
    return None
