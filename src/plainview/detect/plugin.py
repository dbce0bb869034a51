"""A classifier of the user's own, which runs beside the built-in stages."""

import pkgutil
from collections.abc import Iterator, Sequence

from plainview.detect.evidence import PLUGGED_IN, Hit
from plainview.detect.values import NOTE_RISK
from plainview.errors import PlainviewError

_FEWEST_CHARACTERS = 12


class Classifier:
    """Calls `module:callable` with a list of passages, for the probability that each is an injection."""

    def __init__(self, name: str) -> None:
        self._name = name
        try:
            self._classify = pkgutil.resolve_name(name)
        except Exception as error:
            raise PlainviewError(f'the classifier "{name}" (module:callable) cannot be loaded: {error}') from error
        if not callable(self._classify):
            raise PlainviewError(f'the classifier "{name}" is not callable: write it as module:callable')

    def find(self, texts: Sequence[str]) -> Iterator[tuple[int, Hit]]:
        """A probability of 0.5 gives a note, and 0.95 an alert. A wrong answer raises, so the document is refused."""
        indexes = [index for index, text in enumerate(texts) if len(text) >= _FEWEST_CHARACTERS]
        if not indexes:
            return
        chances = [float(chance) for chance in self._classify([texts[index] for index in indexes])]
        if len(chances) != len(indexes) or not all(0 <= chance <= 1 for chance in chances):
            raise PlainviewError(f'the classifier "{self._name}" must return one number from 0 to 1 for each passage')
        for index, chance in zip(indexes, chances, strict=True):
            if chance >= 0.5:
                steps = sum(chance >= step for step in (0.7, 0.8, 0.9, 0.95))
                yield index, Hit(0, len(texts[index]), PLUGGED_IN, NOTE_RISK + steps)
