"""Jobs made of other jobs, for formats that are edited in their source so that all else keeps its bytes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plainview.content.inspection import Inspection, Job, within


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


@dataclass(frozen=True, slots=True)
class Marked:
    """A job whose text stands by itself, and so opens with a mark if something flagged was withheld from it."""

    inspection: Inspection
    job: Job
    place: str = ""

    @property
    def is_quiet(self) -> bool:
        return self.job.is_quiet

    def finish(self, where: str) -> str:
        before = len(self.inspection.findings)
        text = self.job.finish(within(where, self.place))
        mark = self.inspection.mark_for(self.inspection.findings[before:])
        return mark + text if mark and not self.inspection.has_mark(text) else text
