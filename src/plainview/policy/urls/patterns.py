"""Origin patterns, as owners type them, and lists of them that answer in constant time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from plainview.policy.origins import DEFAULT_PORTS, SCHEMES, Origin, is_address, split_authority

type Reach = Literal["host", "subdomains", "public"]


@dataclass(frozen=True, slots=True)
class OriginPattern:
    """`scheme` None takes both schemes, and `port` None the scheme's usual one."""

    text: str
    reach: Reach
    scheme: str | None
    host: str
    port: int | Literal["*"] | None

    @classmethod
    def parse(cls, text: str) -> "OriginPattern":
        """Raises ValueError, with the cause."""
        scheme, separator, rest = text.strip().rpartition("://")
        scheme = scheme.lower()
        if separator and scheme not in (*SCHEMES, "*"):
            raise ValueError(f"{text!r} has the scheme {scheme!r}; use https or http")
        authority = rest.removesuffix("/*").removesuffix("/")
        if any(mark in authority for mark in "/?#"):
            origin = scheme + separator + authority.replace("?", "/").replace("#", "/").partition("/")[0]
            raise ValueError(f"{text!r} has a path, and an origin has none; write {origin!r}")
        any_port = authority.endswith(":*")
        authority = authority.removesuffix(":*")
        if authority == "*":
            return cls(text, "public", SCHEMES.get(scheme), "", "*")
        reach: Reach = "subdomains" if authority.startswith("*.") else "host"
        if "*" in authority.removeprefix("*."):
            raise ValueError(f"{text!r}: a wildcard stands alone, or first as in '*.example.org'")
        host, port = split_authority(authority.removeprefix("*."))
        if reach == "subdomains" and is_address(host):
            raise ValueError(f"{text!r}: an address has no subdomains")
        return cls(text, reach, SCHEMES.get(scheme), host, "*" if any_port else port)

    @property
    def sample(self) -> Origin:
        """One origin that it covers."""
        scheme = self.scheme or "https"
        host = f"any.{self.host}" if self.reach == "subdomains" else self.host
        return Origin(scheme, host, self.port if isinstance(self.port, int) else DEFAULT_PORTS[scheme])

    def matches(self, origin: Origin) -> bool:
        if self.scheme not in (None, origin.scheme):
            return False
        if self.port != "*" and origin.port != (self.port or DEFAULT_PORTS[origin.scheme]):
            return False
        if self.reach == "subdomains":
            return origin.host.endswith("." + self.host)
        return self.reach == "public" or origin.host == self.host


class OriginMap[T]:
    """Values filed under patterns. A look-up costs one probe for each label of the host, however many there are."""

    def __init__(self, entries: Iterable[tuple[OriginPattern, T]] = ()) -> None:
        self._by_host: dict[str, list[tuple[OriginPattern, T]]] = {}
        for pattern, value in entries:
            self._by_host.setdefault(pattern.host, []).append((pattern, value))

    def matching(self, origin: Origin) -> Iterator[tuple[OriginPattern, T]]:
        """Every entry that covers the origin, the most specific host first."""
        host = origin.host
        while True:
            for entry in self._by_host.get(host, ()):
                if entry[0].matches(origin):
                    yield entry
            if not host:
                return
            host = host.partition(".")[2]


class OriginList(OriginMap[None]):
    def __init__(self, patterns: Iterable[str] = ()) -> None:
        super().__init__((OriginPattern.parse(text), None) for text in patterns)

    def match(self, origin: Origin) -> OriginPattern | None:
        """The most specific pattern that covers the origin."""
        if self._by_host:
            for pattern, _ in self.matching(origin):
                return pattern
        return None

    def names(self, origin: Origin) -> bool:
        """Whether a pattern other than `*` covers the origin."""
        return any(pattern.host for pattern, _ in self.matching(origin))

    @property
    def has_wildcard(self) -> bool:
        return "" in self._by_host
