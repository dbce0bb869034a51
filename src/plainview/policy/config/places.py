"""The entries of `allow` and `deny`: an origin pattern, alone or with a path that stands for all that is under it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from pydantic import AfterValidator

from plainview.policy.config.fields import OneOrMany
from plainview.policy.config.path_rules import LooseRules, PathRule, StrictRules
from plainview.policy.origins import Origin
from plainview.policy.urls.patterns import OriginPattern

_PARTS = re.compile(r"((?:[^/]*://)?[^/]*)(.*)", re.DOTALL)
_ENCODED_SLASH = re.compile("%2f", re.IGNORECASE)


def split_place(text: str) -> tuple[str, str]:
    """The origin pattern, and the path, which is "" for a whole origin."""
    origin, path = _PARTS.split(text.strip())[1:3]
    return origin, path.removesuffix("/*").removesuffix("/")


def origin_in(text: str) -> OriginPattern:
    return OriginPattern.parse(split_place(text)[0])


def _checked_place(text: str) -> str:
    origin, path = split_place(text)
    OriginPattern.parse(origin)
    if re.search(r"[?#\s]", path):
        raise ValueError(f"{text!r}: give a plain path, with no query, fragment or space")
    if path:
        PathRule.parse(origin + path)
    return text.strip()


def checked_allowed(text: str) -> str:
    """Raises ValueError, with the cause."""
    if split_place(_checked_place(text))[1] and not origin_in(text).host:
        raise ValueError(f"{text!r}: a path needs a named origin")
    return text.strip()


AllowedPlaces = Annotated[tuple[Annotated[str, AfterValidator(checked_allowed)], ...], OneOrMany]
DeniedPlaces = Annotated[tuple[Annotated[str, AfterValidator(_checked_place)], ...], OneOrMany]


def _rules(origin: str, path: str) -> Iterator[str]:
    """A code host serves a repository both with `.git` and without."""
    bare = path.removesuffix(".git")
    yield f"{origin}{bare}/*"
    if bare and not bare.endswith(("*", "/")):
        yield f"{origin}{bare}.git/*"


class AllowedPaths:
    """The entries that have a path."""

    def __init__(self, places: Iterable[str]) -> None:
        self._places = {rule: text for text in places if split_place(text)[1] for rule in _rules(*split_place(text))}
        self._rules = StrictRules(self._places)

    def __bool__(self) -> bool:
        return bool(self._places)

    def covers(self, origin: Origin) -> bool:
        return self._rules.covers(origin)

    def match(self, origin: Origin, path: str) -> str | None:
        """Registries put an encoded slash in a package's name. It passes if it would whether decoded or not."""
        decoded, kept = (next(self._rules.at(origin, _ENCODED_SLASH.sub(sign, path)), None) for sign in "/!")
        return self._places[kept.text] if decoded and kept else None


class Denied:
    """An entry that names no port covers every port, HTTPS covers HTTP too, and a path covers any spelling of it."""

    def __init__(self, places: Iterable[str]) -> None:
        self._places: dict[str, str] = {}
        for text in places:
            origin, path = split_place(re.sub(r"(?i)^https://", "", text))
            self._places |= dict.fromkeys(_rules(origin if origin_in(text).port else f"{origin}:*", path), text)
        self._rules = LooseRules(self._places)

    def match(self, origin: Origin, paths: Sequence[str]) -> str | None:
        rule = next(self._rules.matching(origin, paths, {"GET"}, []), None)
        return self._places[rule.text] if rule else None
