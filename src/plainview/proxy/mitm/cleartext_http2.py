"""Serves a client that starts HTTP/2 in a tunnel without TLS, as gRPC's insecure channels do."""

from mitmproxy.proxy.layer import NextLayer
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

_PREFACE = b"PRI * HTTP/2.0\r\n"


class CleartextHttp2:
    """An addon. mitmproxy chooses HTTP/2 only by ALPN, so both connections are given that."""

    def next_layer(self, data: NextLayer) -> None:
        client = data.context.client
        if not client.tls and data.context.server.address and data.data_client().startswith(_PREFACE):
            client.alpn = b"h2"

    def server_connect(self, data: ServerConnectionHookData) -> None:
        if data.client.alpn == b"h2" and not data.client.tls and not data.server.tls:
            data.server.alpn = b"h2"
