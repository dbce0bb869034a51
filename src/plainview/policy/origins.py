"""Origins, read the way a browser reads them, so that what is judged is what is dialled."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import unquote

import idna

from plainview.caching import cache_short

DEFAULT_PORTS = {"http": 80, "https": 443}
SCHEMES = {"http": "http", "https": "https", "ws": "http", "wss": "https"}
MAX_HOST_LENGTH = 253

_NAME = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")
_ENDS_IN_NUMBER = re.compile(r"(?:^|\.)(?:\d+|0x[0-9a-f]*)$")
_IPV4_PART = re.compile(r"0x(?P<hex>[0-9a-f]*)|(?P<octal>0[0-7]*)|(?P<decimal>[1-9]\d*)")
_AUTHORITY = re.compile(r"(\[[^\]]*\]|[^:]*)(?::([0-9]*))?")
_URL = re.compile(r"([a-zA-Z]+):[/\\]*(?:[^/\\?#]*@)?([^/\\?#]*)([^#]*)")
# A browser drops these from anywhere in a URL, and those from its ends.
_LINE_SPACE = re.compile(r"[\t\n\r]")
_PADDING = "".join(map(chr, range(0x21)))


@dataclass(frozen=True, slots=True)
class Origin:
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


@cache_short(4096, MAX_HOST_LENGTH)
def canonical_host(text: str) -> str:
    """Lower case, punycode, no final dot, and one spelling for each address. Raises ValueError."""
    if ":" in text:
        address = ipaddress.IPv6Address(text.removeprefix("[").removesuffix("]"))
        if address.scope_id:
            raise ValueError(f"{text!r} has a zone")
        return address.compressed
    name = unquote(text)
    name = (name.lower() if name.isascii() else _punycode(name)).removesuffix(".")
    if len(name) > MAX_HOST_LENGTH or not _NAME.fullmatch(name):
        raise ValueError(f"{text!r} is not a host name")
    return _ipv4(name) if _ENDS_IN_NUMBER.search(name) else name


def is_address(host: str) -> bool:
    """Whether a canonical host is an IP address."""
    return ":" in host or host.rpartition(".")[2].isdigit()


@cache_short(256, MAX_HOST_LENGTH)
def split_authority(text: str) -> tuple[str, int | None]:
    """The canonical host and the port, if one is given. Raises ValueError."""
    match = _AUTHORITY.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} is not a host with an optional port")
    port = int(match[2]) if match[2] else None
    if port is not None and not 0 < port < 1 << 16:
        raise ValueError(f"port {port} is out of range")
    return canonical_host(match[1]), port


def split_url(url: str) -> tuple[Origin, str]:
    """The origin, and the path with its query. A WebSocket URL gets its handshake's origin. Raises ValueError."""
    match = _URL.match((url if url.isprintable() else _LINE_SPACE.sub("", url)).strip(_PADDING))
    if not match or match[1].lower() not in SCHEMES:
        raise ValueError(f"{url!r} is not an http or https URL")
    scheme = SCHEMES[match[1].lower()]
    host, port = split_authority(match[2])
    target = match[3] if match[3].startswith("/") else "/" + match[3].removeprefix("\\")
    return Origin(scheme, host, port or DEFAULT_PORTS[scheme]), target


def origin_of(url: str) -> Origin | None:
    try:
        return split_url(url)[0]
    except ValueError:
        return None


def _punycode(name: str) -> str:
    labels = idna.uts46_remap(name, std3_rules=False).split(".")
    return ".".join(label if label.isascii() else "xn--" + label.encode("punycode").decode() for label in labels)


def _ipv4(name: str) -> str:
    """Browsers and resolvers take 127.1, 0x7f.0.0.1 and 2130706433 for addresses, so a policy must too."""
    matches = [_IPV4_PART.fullmatch(part) for part in name.split(".")]
    numbers = [int(m["decimal"]) if m["decimal"] else int(m["octal"] or m["hex"] or "0", 8 if m["octal"] else 16)
               for m in matches if m]  # fmt: skip
    if len(numbers) != len(matches) or len(numbers) > 4:
        raise ValueError(f"{name!r} is not an IPv4 address")
    *bytes_, rest = numbers
    if any(byte > 255 for byte in bytes_) or rest >= 256 ** (4 - len(bytes_)):
        raise ValueError(f"{name!r} is not an IPv4 address")
    return str(ipaddress.IPv4Address(bytes(bytes_) + rest.to_bytes(4 - len(bytes_))))
