"""Looks through mitmproxy's layers for what one client's connections hold in memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mitmproxy.connection import Connection, ConnectionState
from mitmproxy.proxy import events
from mitmproxy.proxy.layer import Layer
from mitmproxy.proxy.layers.http import Http1Connection, HttpLayer, RequestData, ResponseData
from mitmproxy.proxy.layers.http._http2 import Http2Connection
from mitmproxy.proxy.layers.tls import ClientTLSLayer
from mitmproxy.proxy.layers.websocket import WebsocketLayer

from plainview.proxy.mitm.http_layer import InspectedStream

# What the objects around the bytes take.
_EVENT_BYTES = 200
_WITH_DATA = (events.DataReceived, RequestData, ResponseData)


@dataclass
class Buffers:
    # Each stream that carries an exchange, with the bytes of its heads and bodies.
    streams: dict[InspectedStream, int] = field(default_factory=dict)
    # Read and not yet judged, or judged and not yet taken by an HTTP/2 peer.
    from_client: int = 0
    to_client: Counter[InspectedStream | None] = field(default_factory=Counter)
    # Of the longest line or TLS greeting that has not ended.
    unparsed: int = 0
    other: int = 0
    http_layers: list[HttpLayer] = field(default_factory=list)

    @staticmethod
    def under(top: Layer) -> "Buffers":
        buffers = Buffers()
        buffers._visit(top, None)
        return buffers

    @property
    def in_transit(self) -> int:
        return self.from_client + self.to_client.total() + self.other

    def fed_by(self, origin: Connection) -> Iterator[InspectedStream]:
        """Behind a company's proxy a stream's connection is not the one that is read, but both have one layer."""
        for http in self.http_layers:
            if reader := http.connections.get(origin):
                for stream in http.streams.values():
                    if http.connections.get(stream.context.server) is reader and isinstance(stream, InspectedStream):
                        yield stream

    def is_idle(self, origin: Connection) -> bool:
        opening = (
            http.connections[waiting] is http.connections.get(origin)
            for http in self.http_layers
            for waiting in http.waiting_for_establishment
        )
        return not any(opening) and not any(self.fed_by(origin))

    def forget_closed(self, live: Iterable[Connection]) -> None:
        """mitmproxy keeps each refused CONNECT and each closed connection."""
        for http in self.http_layers:
            for stream in list(http.streams.values()):
                if stream.client_state == stream.state_errored and not stream._paused and not stream.flow.live:
                    del http.streams[stream.stream_id]
            used = {*live, *http.waiting_for_establishment, *(s.context.server for s in http.streams.values())}
            for connection in http.connections.keys() - used - {http.context.client}:
                if connection.state is ConnectionState.CLOSED:
                    del http.connections[connection]

    def _visit(self, first: Layer, http: HttpLayer | None) -> None:
        stack, stream = first.context.layers, first if isinstance(first, InspectedStream) else None
        if stream and stream.has_exchange:
            self.streams[stream] = stream.size
        for layer in stack[stack.index(first) :]:
            self._count_queue(layer, stream)
            if isinstance(layer, HttpLayer):
                self.http_layers.append(layer)
                for child in {*layer.streams.values(), *layer.connections.values()}:
                    self._visit(child, layer)
            elif isinstance(layer, Http2Connection) and http:
                self._count_unsent(layer, http)
            elif isinstance(layer, WebsocketLayer):
                self._count_messages(layer)
            elif isinstance(layer, (Http1Connection, ClientTLSLayer)):
                unparsed = len(layer.buf if isinstance(layer, Http1Connection) else layer.recv_buffer)
                self.unparsed, self.other = max(self.unparsed, unparsed), self.other + unparsed

    def _count_queue(self, layer: Layer, stream: InspectedStream | None) -> None:
        """mitmproxy reads on while a hook runs."""
        for event in layer._paused_event_queue:
            size = _EVENT_BYTES + (len(event.data) if isinstance(event, _WITH_DATA) else 0)
            is_raw = isinstance(event, events.DataReceived) and event.connection is layer.context.client
            if is_raw or isinstance(event, RequestData):
                self.from_client += size
            else:
                self.to_client[stream] += size

    def _count_unsent(self, layer: Http2Connection, http: HttpLayer) -> None:
        """mitmproxy takes all that one side sends, however little the other side's window admits."""
        for stream_id, chunks in layer.h2_conn.stream_buffers.items():
            size = sum(len(chunk.data) + _EVENT_BYTES for chunk in chunks)
            stream = http.streams.get(stream_id)
            if layer.conn is layer.context.client and isinstance(stream, InspectedStream):
                self.to_client[stream] += size
            else:
                self.other += size

    def _count_messages(self, layer: WebsocketLayer) -> None:
        ends = () if layer._handle_event == layer.start else (layer.client_ws, layer.server_ws)
        self.other += sum(len(frame) + _EVENT_BYTES for end in ends for frame in end.frame_buf)
        if layer.flow.websocket:  # Earlier ones are kept only for a mitmdump that saves them.
            self.other += sum(len(message.content) for message in layer.flow.websocket.messages[-2:])
