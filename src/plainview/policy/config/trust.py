"""How far an origin is trusted."""

from enum import IntEnum
from functools import cached_property

from plainview.policy.config.fields import Patterns, Section
from plainview.policy.origins import Origin
from plainview.policy.urls.patterns import OriginMap, OriginPattern


class Level(IntEnum):
    UNTRUSTED = 0
    LOW = 1
    MEDIUM = 2
    HIGH = 3

    def __str__(self) -> str:
        return self.name.lower()


class Trust(Section):
    """Trust by origin. The most specific pattern decides, and between equals the lower tier. Trust allows no visit."""

    high: Patterns = ()
    """As medium, and `actions.waive` applies."""
    medium: Patterns = ()
    """Ordinary actions are sent, and sensitive ones wait for a person."""
    low: Patterns = ()
    """Only read, unless elevated. Every origin that no tier names is low."""
    untrusted: Patterns = ()
    """Only read, even when elevated."""

    @cached_property
    def _levels(self) -> OriginMap[Level]:
        return OriginMap((OriginPattern.parse(text), level) for level in Level for text in getattr(self, str(level)))

    def level(self, origin: Origin) -> Level:
        ranked = ((-len(p.host), p.reach != "host", level) for p, level in self._levels.matching(origin))
        return min(ranked, default=(0, False, Level.LOW))[2]

    def names(self, origin: Origin) -> bool:
        """Whether a pattern other than `*` gives the origin a tier other than untrusted."""
        return any(p.host for p, _ in self._levels.matching(origin)) and self.level(origin) is not Level.UNTRUSTED
