"""A site on loopback that speaks only HTTP/2."""

import contextlib
import socketserver
import threading

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived

_AS_GIVEN = H2Configuration(False, "utf-8", validate_outbound_headers=False, normalize_outbound_headers=False)


class Http2Site(socketserver.ThreadingTCPServer):
    """`pages` maps a path to its media type and a body that fits one flow-control window."""

    daemon_threads = True

    def __init__(self, tls, pages, fields=()):
        super().__init__(("127.0.0.1", 0), None)
        tls.set_alpn_protocols(["h2"])
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_address[1]}"
        self.pages, self.fields = pages, fields
        self.requests = []
        self.connections = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, peer, _address):
        self.connections += 1
        connection = H2Connection(_AS_GIVEN)
        connection.initiate_connection()
        with contextlib.suppress(OSError):
            while data := peer.recv(65536):
                for event in connection.receive_data(data):
                    if isinstance(event, RequestReceived):
                        self._answer(connection, event.stream_id, dict(event.headers))
                peer.sendall(connection.data_to_send())

    def _answer(self, connection, stream, headers):
        self.requests.append(headers)
        media_type, body = self.pages.get(headers[":path"], ("text/plain", b""))
        connection.send_headers(stream, [(":status", "200"), ("content-type", media_type), *self.fields])
        for start in range(0, len(body), 16384):
            connection.send_data(stream, body[start : start + 16384])
        connection.end_stream(stream)
