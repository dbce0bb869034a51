"""Scans the bodies that the stages left unread: those of refused requests, and data for a page's scripts.

No task reads them in the replay, so what they hold taints none and changes no verdict.
"""

from mitmproxy import http

from plainview.policy import Task
from plainview.proxy.chain import STAGES
from plainview.proxy.exchange import Exchange
from plainview.proxy.stage import Stage
from plainview.replay.capture import Capture
from plainview.replay.offline import OfflinePipeline, OfflineRuntime

_NOBODY = Task(id="plainview-unread-bodies")


class _NoReader(Stage):
    async def request_head(self, exchange: Exchange) -> None:
        exchange.task = _NOBODY


def scanning_pipeline(runtime: OfflineRuntime, capture: Capture) -> OfflinePipeline:
    cleaning = [stage for stage in STAGES if ".stages.clean." in stage.__module__]
    return OfflinePipeline(runtime, capture, [_NoReader, *cleaning])


def bare_request(asked: Exchange, request: http.Request) -> http.Request:
    """As a client that runs no scripts would ask for the same body."""
    bare = request.copy()
    bare.method, bare.raw_content = "GET", b""
    bare.headers = http.Headers(sec_fetch_dest="image") if asked.request.destination == "resource" else http.Headers()
    return bare
