"""The changes to mitmproxy's WebSocket layer that its hooks can't make.

Stock mitmproxy buffers a message of any size, relays the reason for a close unread, and cuts a changed message into
pieces by bytes, which ruins each character that a cut falls in.
"""

import sys
from collections.abc import Generator
from typing import Any

from mitmproxy.proxy.layers import websocket
from wsproto.events import CloseConnection, Event, Message
from wsproto.frame_protocol import CloseReason

MAX_MESSAGE_SIZE = 8 << 20
TOO_LARGE = f"A message is larger than the {MAX_MESSAGE_SIZE >> 20} MiB that plainview can inspect."


class BoundedConnection(websocket.WebsocketConnection):
    _buffered = 0

    def events(self) -> Generator[Event, None, None]:
        for event in super().events():
            if isinstance(event, Message):
                self._buffered += len(event.data) or 1  # An empty frame takes room too.
                if self._buffered > MAX_MESSAGE_SIZE:
                    yield CloseConnection(CloseReason.MESSAGE_TOO_BIG, TOO_LARGE)
                    return
                if event.message_finished:
                    self._buffered = 0
            yield CloseConnection(event.code) if isinstance(event, CloseConnection) else event


def install() -> None:
    module: Any = websocket
    module.WebsocketConnection = BoundedConnection
    module.Fragmentizer.FRAGMENT_SIZE = sys.maxsize
