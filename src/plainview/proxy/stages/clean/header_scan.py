"""Withholds response headers that carry an injection."""

from collections import defaultdict

from mitmproxy import http

from plainview.content.flag.headers import flagged_headers, is_routine
from plainview.content.values import Finding
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.task_state import report_findings

# Scanning this much costs less than the trip to a worker.
_INLINE_CHARACTERS = 4096
_MAX_CLEARED = 1024
_MAX_CLEARED_BYTES = 8192

type _Field = tuple[bytes, bytes]


class HeaderScan(Stage):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        # A site sends much the same headers each time, and one scan costs more than all the rest of a request.
        self._cleared: defaultdict[object, set[_Field]] = defaultdict(set)

    async def delivery(self, exchange: Exchange) -> None:
        exchange.findings += await self._drop_flagged(exchange, exchange.response.headers)

    async def trailers(self, exchange: Exchange) -> None:
        assert exchange.response.trailers is not None
        findings = await self._drop_flagged(exchange, exchange.response.trailers)
        if exchange.recorded:
            await report_findings(self.runtime, exchange, findings)
        else:
            exchange.findings += findings

    async def _drop_flagged(self, exchange: Exchange, headers: http.Headers) -> list[Finding]:
        settings = exchange.settings
        cleared = self._cleared[settings.detector, settings.withhold]
        if exchange.parent or not (new := [field for field in headers.fields if field not in cleared]):
            return []
        texts = [(name.decode("latin-1"), value.decode(errors="replace")) for name, value in new]
        if all(is_routine(*text) for text in texts):
            flagged = []
        elif sum(len(name) + len(value) for name, value in texts) <= _INLINE_CHARACTERS:
            flagged = flagged_headers(texts, settings)
        else:
            flagged = await self.runtime.workers.run(flagged_headers, texts, settings)
        if flagged:
            dropped = {new[index] for index, _ in flagged}
            headers.fields = tuple(field for field in headers.fields if field not in dropped)
            return [finding for _, finding in flagged]
        if len(cleared) >= _MAX_CLEARED:
            cleared.clear()
        cleared.update(field for field in new if sum(map(len, field)) <= _MAX_CLEARED_BYTES)
        return []
