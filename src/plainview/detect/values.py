"""What a detector is given and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

NOTE_RISK = 3
ALERT_RISK = 7


@dataclass(frozen=True, slots=True)
class Span:
    """A flagged stretch of text, in whole sentences. Offsets index the string that was scanned."""

    start: int
    end: int
    risk: int
    rules: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Detection:
    """The flagged spans of one text: in order, not overlapping, each with a risk of at least NOTE_RISK."""

    spans: tuple[Span, ...] = ()

    @property
    def risk(self) -> int:
        return max((span.risk for span in self.spans), default=0)

    @property
    def rules(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(rule for span in self.spans for rule in span.rules))


@dataclass(frozen=True, slots=True)
class DetectorSettings:
    enabled: bool = True
    # "module:callable": a function from a list of passages to the probability that each is an injection.
    classifier: str | None = None


class Detector(Protocol):
    def scan(self, texts: Sequence[str], around: int = 0) -> list[Detection]:
        """Judge all the passages of one document at once, and return one result for each.

        If they are only a part of it, `around` is the number of sentences in the whole.
        """
        ...

    def warm_up(self) -> None:
        """Do now what the first hundred documents would otherwise each wait for a little of."""
        ...
