"""Carries connections from a listening socket to a proxy, for clients that can't reach it or sign in to it."""

import contextlib
import socket
import threading
from collections.abc import Callable, Iterator

_CHUNK = 1 << 16
_CONNECT_SECONDS = 10
_RETRY_SECONDS = 0.05


@contextlib.contextmanager
def relaying(
    listener: socket.socket, proxy: tuple[str, int], opening: Callable[[socket.socket], bytes] | None = None
) -> Iterator[None]:
    """Relay until the block ends, then close the listener. `opening` may read and rewrite what a client sends first."""

    def serve(client: socket.socket) -> None:
        with client, contextlib.suppress(OSError), socket.create_connection(proxy, _CONNECT_SECONDS) as upstream:
            upstream.settimeout(None)
            for end in (client, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            upstream.sendall(opening(client) if opening else b"")
            threading.Thread(target=_pump, args=(client, upstream), daemon=True).start()
            _pump(upstream, client)
            client.shutdown(socket.SHUT_RDWR)

    def accept() -> None:
        while not ended.is_set():
            try:
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()
            except (OSError, RuntimeError):  # Out of descriptors or threads, until some connections close.
                ended.wait(_RETRY_SECONDS)

    ended = threading.Event()
    with listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            with contextlib.suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(_CHUNK):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
