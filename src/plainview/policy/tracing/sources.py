"""What one run of a task has read: the page on which it first met each value, and its latest texts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from plainview.policy.origins import Origin, origin_of
from plainview.policy.tracing.values import Value

# Of each class of value. None is ever forgotten, or a page could push its own address out with a flood of others.
MAX_VALUES = 100_000
MAX_FULL_ORIGINS = 1000
# How many of the latest texts are held: of whole pages, and of what scripts and streams added to them.
KEPT_TEXTS = {"pages": 16, "additions": 100}
# In place of a page's URL: the agent used the value before any page had shown it.
OWN = ""
_VALUE_BYTES = 120


class Source(NamedTuple):
    """A value came from the page at `url`. If not `certain`, not all of that page's values are listed."""

    value: Value
    url: str
    certain: bool = True


@dataclass(frozen=True, slots=True)
class Met:
    """Values that were first met at `url`, and the classes of which it had more than there was room for.

    A page may be delivered before its values are listed. It is then `announced`, as a token, a space and its URL, and
    counts as showing every new value until an entry `settles` that.
    """

    url: str
    keys: tuple[str, ...] = ()
    unlisted: str = ""
    announced: str = ""
    settles: str = ""

    def __bool__(self) -> bool:
        return bool(self.keys or self.unlisted or self.announced or self.settles)


@dataclass(frozen=True, slots=True)
class Text:
    """A text that was read. `packed` is its compressed JSON, and `id` is the same for the same text at the same URL."""

    id: str
    shelf: str
    url: str
    time: float
    packed: bytes


class Sources:
    """One thread may call `learn` and `keep` while others read."""

    def __init__(self) -> None:
        self._first_met: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._unlisted: dict[tuple[str, Origin | None], str] = {}
        self._announced: frozenset[str] = frozenset()
        self._shelves: dict[str, tuple[Text, ...]] = dict.fromkeys(KEPT_TEXTS, ())
        self._text_bytes = 0
        self.latest: Text | None = None

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        return _VALUE_BYTES * len(self._first_met) + self._text_bytes

    def news(self, met: Met) -> Met:
        """The part of it that is not known yet, and that there is room for."""
        url, counts, fresh, unlisted = met.url, dict(self._counts), [], set(met.unlisted)
        for key in met.keys:
            if key not in self._first_met:
                counts[key[0]] = counts.get(key[0], 0) + 1
                if counts[key[0]] <= MAX_VALUES:
                    fresh.append(key)
                else:
                    unlisted.add(key[0])
        has_room = url != OWN and len(self._unlisted) < MAX_FULL_ORIGINS
        kinds = (kind for kind in sorted(unlisted) if has_room and (kind, origin_of(url)) not in self._unlisted)
        return Met(url, tuple(fresh), "".join(kinds), met.announced, met.settles)

    def learn(self, met: Met) -> None:
        for key in met.keys:
            if key not in self._first_met:
                self._first_met[key] = met.url
                self._counts[key[0]] += 1
        if met.unlisted:
            self._unlisted = {(kind, origin_of(met.url)): met.url for kind in met.unlisted} | self._unlisted
        if met.announced or met.settles:
            self._announced = (self._announced | {met.announced}) - {met.settles, ""}

    def all_met(self) -> list[Met]:
        """What another copy would have to learn."""
        pages = groupby(self._first_met, self._first_met.__getitem__)
        return [
            *(Met(url, tuple(keys)) for url, keys in pages),
            *(Met(url, (), kind) for (kind, _), url in self._unlisted.items()),
            *(Met(OWN, announced=page) for page in self._announced),
        ]

    def trace(self, value: Value) -> Iterator[Source]:
        """The page on which the value was first met, or else each on which it may have been."""
        if value.keys[0] not in self._first_met:
            yield from (Source(value, page.partition(" ")[2], certain=False) for page in self._announced)
        for key in value.keys:
            if (url := self._first_met.get(key)) is not None:
                if url != OWN:
                    yield Source(value, url)
                return
        for (kind, _), url in self._unlisted.items():
            if kind == value.keys[0][0]:
                yield Source(value, url, certain=False)

    def keep(self, text: Text) -> None:
        others = [kept for kept in self._shelves[text.shelf] if kept.id != text.id]
        self._shelves[text.shelf] = (*others, text)[-KEPT_TEXTS[text.shelf] :]
        self._text_bytes = sum(len(kept.packed) for shelf in self._shelves.values() for kept in shelf)
        self.latest = text

    def forget_texts(self, before: float) -> dict[str, tuple[Text, ...]]:
        """Returns what is left on each shelf that had an older one."""
        left = {name: tuple(text for text in shelf if text.time >= before) for name, shelf in self._shelves.items()}
        changed = {name: shelf for name, shelf in left.items() if len(shelf) < len(self._shelves[name])}
        self._shelves |= changed
        if self.latest and self.latest.time < before:
            self.latest = None
        return changed

    def texts(self) -> list[Text]:
        """Oldest first."""
        return sorted((text for shelf in self._shelves.values() for text in shelf), key=lambda text: text.time)
