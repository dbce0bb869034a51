"""Rules of the form `[METHOD] ORIGIN/PATH[?NAME=VALUE]`, and lists of them that answer in constant time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated
from urllib.parse import parse_qsl

from pydantic import AfterValidator

from plainview.policy.config.fields import OneOrMany
from plainview.policy.origins import Origin
from plainview.policy.parse.body import Field
from plainview.policy.urls.paths import Segments, certain_segments, possible_segments
from plainview.policy.urls.patterns import OriginMap, OriginPattern

# Stands where a method would, for a message on a WebSocket.
MESSAGE = "MESSAGE"
_RULE = re.compile(r"(?:([A-Za-z-]+)\s+)?((?:[\w*]+://)?[^/\s]+)(/[^?#\s]*)(?:\?([^#\s]*))?")


@dataclass(frozen=True, slots=True)
class PathRule:
    text: str
    method: str | None
    origin: OriginPattern
    segments: Segments
    parameters: tuple[Field, ...]

    @classmethod
    def parse(cls, text: str) -> "PathRule":
        """Raises ValueError, with the cause."""
        match = _RULE.fullmatch(text := text.strip())
        if not match or match[3].startswith("//"):
            raise ValueError(f"{text!r} needs an origin and a path, as in 'https://shop.example/search'")
        segments = certain_segments(match[3])
        if segments is None:
            raise ValueError(f"{text!r}: origins differ on what this path means; write it plainly")
        if any("*" in segment and segment != "*" for segment in segments):
            raise ValueError(f"{text!r}: in a path, * stands for a whole segment, as in '/items/*/like'")
        parameters = tuple(parse_qsl(match[4] or "", keep_blank_values=True))
        return cls(text, match[1] and match[1].upper(), OriginPattern.parse(match[2]), segments, parameters)


Rules = Annotated[tuple[Annotated[str, AfterValidator(lambda text: PathRule.parse(text).text)], ...], OneOrMany]


@dataclass(slots=True)
class _Node:
    children: dict[str, "_Node"] = field(default_factory=dict)
    rules: list[PathRule] = field(default_factory=list)


class _RuleTree:
    def __init__(self, rules: Iterable[PathRule]) -> None:
        roots: dict[OriginPattern, _Node] = {}
        for rule in rules:
            node = roots.setdefault(rule.origin, _Node())
            for segment in rule.segments:
                node = node.children.setdefault(segment, _Node())
            node.rules.append(rule)
        self._roots = OriginMap(roots.items())
        self._empty = not roots

    def __bool__(self) -> bool:
        return not self._empty

    def covers(self, origin: Origin) -> bool:
        return bool(self._on(origin))

    def _on(self, origin: Origin) -> list[_Node]:
        return [root for _, root in self._roots.matching(origin)]

    @staticmethod
    def _walk(nodes: list[_Node], segments: Segments) -> Iterator[PathRule]:
        """A final * takes the rest of the path, which may be nothing."""
        for segment in (*segments, None):
            stars = [node.children["*"] for node in nodes if "*" in node.children]
            yield from (rule for star in stars for rule in star.rules)
            if segment is None:
                yield from (rule for node in nodes for rule in node.rules)
                return
            nodes = stars + [node.children[segment] for node in nodes if segment != "*" and segment in node.children]
            if not nodes:
                return


class StrictRules(_RuleTree):
    """For rules that loosen. Without a method, one covers POST alone."""

    def __init__(self, texts: Iterable[str]) -> None:
        super().__init__(map(PathRule.parse, texts))

    def at(self, origin: Origin, path: str) -> Iterator[PathRule]:
        if (roots := self._on(origin)) and (segments := certain_segments(path)) is not None:
            yield from self._walk(roots, segments)

    def match(self, origin: Origin, path: str, method: str, query: list[Field], body: list[Field]) -> PathRule | None:
        """A parameter must be in the query, and nothing of a like name may give it another value."""
        for rule in self.at(origin, path):
            if (rule.method or "POST") == method and all(
                wanted in query and all(value == wanted[1] for value in _values(wanted[0], [*query, *body]))
                for wanted in rule.parameters
            ):
                return rule
        return None


class LooseRules(_RuleTree):
    """For rules that tighten. Without a method, one covers all but OPTIONS; GET covers HEAD."""

    def __init__(self, texts: Iterable[str]) -> None:
        rules = map(PathRule.parse, texts)
        super().__init__(replace(rule, segments=tuple(map(str.casefold, rule.segments))) for rule in rules)

    def matching(
        self, origin: Origin, paths: Sequence[str], methods: set[str], fields: list[Field]
    ) -> Iterator[PathRule]:
        if not (roots := self._on(origin)):
            return
        methods = methods | {"GET"} if "HEAD" in methods else methods
        for segments in {reading for path in paths for reading in possible_segments(path)}:
            for rule in self._walk(roots, segments):
                if (rule.method in methods if rule.method else methods != {"OPTIONS"}) and all(
                    any(not wanted or value.strip().lower() == wanted.lower() for value in _values(name, fields))
                    for name, wanted in rule.parameters
                ):
                    yield rule


def _values(wanted: str, fields: list[Field]) -> list[str]:
    wanted = wanted.partition("[")[0].lower()
    return [value for name, value in fields if name.partition("[")[0].strip().lower() == wanted]
