"""Withholds response headers that carry an injection."""

from collections import defaultdict

from plainview.content.headers import flagged_headers, is_routine
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage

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
        headers, settings = exchange.response.headers, exchange.settings
        cleared = self._cleared[settings.detector, settings.withhold]
        if exchange.parent or not (new := [field for field in headers.fields if field not in cleared]):
            return
        texts = [(name.decode("latin-1"), value.decode(errors="replace")) for name, value in new]
        if all(is_routine(*text) for text in texts):
            flagged = []
        elif sum(len(name) + len(value) for name, value in texts) <= _INLINE_CHARACTERS:
            flagged = flagged_headers(texts, settings)
        else:
            flagged = await self.runtime.workers.run(flagged_headers, texts, settings)
        if flagged:
            exchange.findings += (finding for _, finding in flagged)
            dropped = {new[index] for index, _ in flagged}
            headers.fields = tuple(field for field in headers.fields if field not in dropped)
            return
        if len(cleared) >= _MAX_CLEARED:
            cleared.clear()
        cleared.update(field for field in new if sum(map(len, field)) <= _MAX_CLEARED_BYTES)
