"""The addresses and ports that plainview listens on."""

import contextlib
import errno
import socket
from collections.abc import Iterator
from ipaddress import ip_address

from plainview.errors import PlainviewError

LOOPBACK = "127.0.0.1"


def listen_address(text: str) -> str:
    """Raises PlainviewError."""
    text = text.strip().lower()
    try:
        return LOOPBACK if text == "localhost" else str(ip_address(text.strip("[]")))
    except ValueError:
        raise PlainviewError(f"--listen {text}: give an IP address such as 0.0.0.0, and the port with --port") from None


def listen(host: str, port: int, option: str) -> socket.socket:
    """Raises PlainviewError."""
    try:
        return socket.create_server((host, port), family=_family(host))
    except OSError as error:
        raise _unusable(host, port, option, error) from error


@contextlib.contextmanager
def reserve(port: int, option: str, host: str = LOOPBACK) -> Iterator[int]:
    """Hold a port, or any for 0, without listening, so that a client which waits for it to open keeps waiting."""
    with socket.socket(_family(host)) as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            holder.bind((host, port))
        except OSError as error:
            raise _unusable(host, port, option, error) from error
        yield holder.getsockname()[1]


def free_port(port: int = 0, option: str = "--port") -> int:
    """Raises PlainviewError."""
    with reserve(port, option) as free:
        return free


def is_this_machine(address: str) -> bool:
    """Only an address of this machine can be bound. Nothing is sent."""
    try:
        with socket.socket(_family(address), socket.SOCK_DGRAM) as probe:
            probe.bind((address, 0))
    except OSError:
        return False
    return True


def url_of(host: str, port: int, scheme: str = "http") -> str:
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def _unusable(host: str, port: int, option: str, error: OSError) -> PlainviewError:
    if error.errno == errno.EADDRNOTAVAIL:
        return PlainviewError(f"--listen {host}: this machine has no such address")
    cause = "is in use" if error.errno == errno.EADDRINUSE else f"can't be used ({error.strerror})"
    return PlainviewError(f"port {port} {cause}; choose another with {option}")


def _family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET
