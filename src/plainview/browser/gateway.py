"""A locked-down Chromium behind a gateway. Chromium takes no proxy credentials, so a relay on loopback adds them."""

import base64
import contextlib
import http.client
import socket
import tempfile
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from plainview.errors import PlainviewError
from plainview.policy.origins import Origin, origin_of
from plainview.system.tcp_relay import relaying

_MAX_HEAD_BYTES = 1 << 20
_NOWHERE = "plainview.invalid:443"
_REPLACED_HEADERS = (b"proxy-authorization:", b"proxy-connection:", b"connection:")


@dataclass(frozen=True)
class Gateway:
    url: str
    # A file, or the URL of /ca.pem on the gateway's status port.
    ca: str
    task: str
    password: str = field(repr=False)


@contextlib.contextmanager
def signed_in(gateway: Gateway) -> Iterator[tuple[int, Path]]:
    """A loopback port that acts as the gateway for this task, and the CA's certificate. Raises PlainviewError."""
    origin = origin_of(gateway.url)
    if origin is None or origin.scheme != "http":
        raise PlainviewError(f"--gateway {gateway.url}: give the proxy's URL, such as http://gateway:8080")
    credentials = base64.b64encode(f"{gateway.task}:{gateway.password}".encode())
    with tempfile.TemporaryDirectory(prefix="plainview-") as folder:
        ca = Path(folder, "ca.pem")
        ca.write_bytes(_read_ca(gateway.ca))
        _check_credentials(gateway, origin, credentials)
        listener = socket.create_server(("127.0.0.1", 0))
        with relaying(listener, (origin.host, origin.port), partial(_sign_in, credentials)):
            yield listener.getsockname()[1], ca


def _check_credentials(gateway: Gateway, origin: Origin, credentials: bytes) -> None:
    """Chromium would show only a network error. A gateway dials nothing for a tunnel that carries no request."""
    try:
        with contextlib.closing(http.client.HTTPConnection(origin.host, origin.port, timeout=30)) as connection:
            connection.request("CONNECT", _NOWHERE, headers={"Proxy-Authorization": b"Basic " + credentials})
            with connection.getresponse() as response:
                is_refused = response.status == http.HTTPStatus.PROXY_AUTHENTICATION_REQUIRED
    except (OSError, http.client.HTTPException) as error:
        raise PlainviewError(f"--gateway {gateway.url}: no proxy answers there ({error})") from error
    if is_refused:
        raise PlainviewError(f"the gateway has no running task {gateway.task} with this TASK_PASSWORD")


def _read_ca(source: str) -> bytes:
    url = source if "://" in source else Path(source).absolute().as_uri()
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as response:
            certificate: bytes = response.read()
    except (OSError, ValueError) as error:
        raise PlainviewError(f"--gateway-ca {source}: {getattr(error, 'reason', error)}") from error
    if b"BEGIN CERTIFICATE" not in certificate:
        raise PlainviewError(f"--gateway-ca {source}: holds no certificate in PEM form")
    return certificate


def _sign_in(credentials: bytes, client: socket.socket) -> bytes:
    """Only a connection's first request is read, so one that opens no tunnel is told to be its last."""
    received = b""
    while b"\r\n\r\n" not in received:
        if not (more := client.recv(1 << 16)) or len(received) > _MAX_HEAD_BYTES:
            raise ConnectionError
        received += more
    head, _, rest = received.partition(b"\r\n\r\n")
    lines = [line for line in head.split(b"\r\n") if not line.lower().startswith(_REPLACED_HEADERS)]
    lines.append(b"Proxy-Authorization: Basic " + credentials)
    if not head.startswith(b"CONNECT "):
        lines.append(b"Connection: close")
    return b"\r\n".join([*lines, b"", rest])
