"""The changes to mitmproxy's WebSocket layer that its hooks can't make.

Stock mitmproxy buffers a message of any size, relays the text of a ping or a close unread, and cuts a changed message
into pieces by bytes, which ruins each character that a cut falls in.
"""

from collections import deque
from collections.abc import Generator
from functools import cached_property
from typing import override

from mitmproxy.proxy.commands import SendData
from mitmproxy.proxy.layers import websocket
from wsproto.events import CloseConnection, Event, Message, Ping, Pong
from wsproto.frame_protocol import CloseReason

from plainview.content.limits import MAX_MESSAGE_BYTES

_MAX_PINGS = 16
TOO_LARGE = f"A message is larger than the {MAX_MESSAGE_BYTES >> 20} MiB that plainview can inspect."


class BoundedConnection(websocket.WebsocketConnection):
    _buffered = 0

    @cached_property
    def _pings(self) -> deque[bytes]:
        """A ping is passed on empty, and its sender gets the payload back with the answer."""
        return deque(maxlen=_MAX_PINGS)

    @override
    def send2(self, event: Event) -> SendData:
        return super().send2(Pong(self._pings.popleft()) if isinstance(event, Pong) and self._pings else event)

    @override
    def events(self) -> Generator[Event, None, None]:
        for event in super().events():
            if isinstance(event, Message):
                self._buffered += len(event.data) or 1  # An empty frame takes room too.
                if self._buffered > MAX_MESSAGE_BYTES:
                    yield CloseConnection(CloseReason.MESSAGE_TOO_BIG, TOO_LARGE)
                    return
                if event.message_finished:
                    self._buffered = 0
            elif isinstance(event, Ping):
                self._pings.append(event.payload)
            yield _without_text(event)


def _without_text(event: Event) -> Event:
    if isinstance(event, CloseConnection):
        return CloseConnection(event.code)
    return type(event)() if isinstance(event, (Ping, Pong)) else event
