"""Withholds response headers that carry an injection."""

from plainview.content.headers import flagged_headers
from plainview.proxy.exchange import Exchange
from plainview.proxy.stage import Stage

# Scanning this much costs less than the trip to a worker.
_INLINE_CHARACTERS = 4096


class HeaderScan(Stage):
    async def delivery(self, exchange: Exchange) -> None:
        if exchange.parent:
            return
        headers = exchange.response.headers
        fields = [(name.decode("latin-1"), value.decode(errors="replace")) for name, value in headers.fields]
        if sum(len(name) + len(value) for name, value in fields) <= _INLINE_CHARACTERS:
            flagged = dict(flagged_headers(fields, exchange.settings))
        else:
            flagged = dict(await self.runtime.workers.run(flagged_headers, fields, exchange.settings))
        if flagged:
            exchange.findings += flagged.values()
            headers.fields = tuple(field for index, field in enumerate(headers.fields) if index not in flagged)
