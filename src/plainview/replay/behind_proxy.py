"""Undoes plainview's own work in a capture that a client saved behind it, so that nothing is judged twice."""

import contextlib
import json
import re

from mitmproxy import http

from plainview.content.strip.restore import Restorer
from plainview.policy.origins import Origin, origin_of
from plainview.replay.entry import Entry
from plainview.replay.guard_reports import RECORDED_SEAL_KEY, change_key, is_report

# The first release put the settings in double quotes.
_GUARD = re.compile(rb"<script data-plainview=.{1,10}?key\W.{1,14}?([0-9a-f]{64}).*?</script>", re.DOTALL)
_GUARD_WITHIN_BYTES = 1 << 16


class Undoing:
    """A guarded page, and each of its reports, holds the key of its origin's seals and marks."""

    def __init__(self) -> None:
        self._keys: dict[Origin | None, bytes] = {}

    def undo(self, entry: Entry) -> None:
        """Give entries in order of time. Reports are left with the key that a recording has."""
        if entry.recorded or not entry.request:
            return
        if is_report(entry.request):
            with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
                if key := bytes.fromhex(json.loads(entry.request.raw_content or b"")["key"]):
                    change_key(entry.request, key, RECORDED_SEAL_KEY)
        elif entry.response and "plainview-risk" in entry.response.headers:
            self._restore(origin_of(entry.url), entry.response)

    def _restore(self, origin: Origin | None, response: http.Response) -> None:
        body = response.raw_content or b""
        start = body.find(b"<script data-plainview=", 0, _GUARD_WITHIN_BYTES)
        if start >= 0 and (guard := _GUARD.match(body, start)):
            self._keys[origin] = bytes.fromhex(guard[1].decode())
            body = body[:start] + body[guard.end() :]
        if body and (key := self._keys.get(origin)):
            response.raw_content = Restorer(key, originals=None).body(body, response.headers.get("content-type", ""))
