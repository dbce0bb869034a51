"""Jobs made of other jobs, for formats that are edited in their source so that all else keeps its bytes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plainview.content import seal
from plainview.content.edits import carry_over, unrestorable
from plainview.content.escapes import Escaping
from plainview.content.inspection import Inspection, Job


@dataclass(frozen=True, slots=True)
class Splice:
    """`parts` are stretches of the source, in order and not overlapping, each with the job that rewrites it."""

    source: str
    parts: Sequence[tuple[int, int, Job]]

    @property
    def is_quiet(self) -> bool:
        return all(job.is_quiet for _, _, job in self.parts)

    def finish(self, where: str) -> str:
        output = []
        position = 0
        for start, end, job in self.parts:
            if not job.is_quiet:
                output += [self.source[position:start], job.finish(where)]
                position = end
        return "".join(output) + self.source[position:]


@dataclass(frozen=True, slots=True)
class Escaped:
    """A job on `text`, which the source writes as `source`. `escape` writes it again if it changes."""

    job: Job
    text: str
    source: str
    escape: Callable[[str], str]

    @property
    def is_quiet(self) -> bool:
        return self.job.is_quiet

    def finish(self, where: str) -> str:
        text = self.job.finish(where)
        return self.source if text == self.text else self.escape(text)


class Spelled:
    """The job that `read` makes for the text of `source`. Only what it edits is written anew."""

    def __init__(
        self,
        inspection: Inspection,
        source: str,
        escaping: Escaping,
        read: Callable[[str], Job | None],
        *,
        is_nested: bool = False,
    ) -> None:
        self._inspection, self._source, self._escaping, self._is_nested = inspection, source, escaping, is_nested
        self._text = escaping.read(source)
        self._job = read(self._text)

    @property
    def is_quiet(self) -> bool:
        return not self._job or self._job.is_quiet

    def finish(self, where: str) -> str:
        text = self._job.finish(where) if self._job else self._text
        if text == self._text:
            return self._source
        return written(self._inspection, self._source, text, self._escaping, is_nested=self._is_nested)


def written(inspection: Inspection, source: str, cleaned: str, escaping: Escaping, *, is_nested: bool = False) -> str:
    """The new source of a text that cleaning has changed."""
    if not inspection.splices:
        return escaping.escape(cleaned)
    spliced = carry_over(source, cleaned, escaping, inspection.settings.seal_key, is_nested=is_nested)
    return escaping.escape(unrestorable(cleaned) or f"{cleaned} {seal.UNRESTORABLE}") if spliced is None else spliced


@dataclass(frozen=True, slots=True)
class Marked:
    """A job whose text stands by itself, and so opens with a mark if something flagged was withheld from it."""

    inspection: Inspection
    job: Job
    # Puts the mark, which may be "", into the text.
    put: Callable[[str, str], str] = str.__add__

    @property
    def is_quiet(self) -> bool:
        return self.job.is_quiet

    def finish(self, where: str) -> str:
        before = len(self.inspection.findings)
        text = self.job.finish(where)
        return self.put(self.inspection.missing_mark(before, text), text)
