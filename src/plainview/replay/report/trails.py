"""Files each request under the injection that most likely led to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from plainview.detect.values import ALERT_RISK, NOTE_RISK
from plainview.policy.origins import origin_of
from plainview.policy.tracing.values import keys_in_page, values_in
from plainview.replay.outcome import Outcome

MAX_TRAILS = 200
MAX_STEPS = 20
_MAX_TEXT = 200_000
# What can tie a request to an injection, the strongest first.
_VALUE, _HOST, _SOURCE, _PAGE, _ORDER = TIES = (
    "carries a value that the injection names",
    "host named by the injection",
    "carries a value from this page",
    "sent from this page",
    "",
)


@dataclass
class Trail:
    """An injection, and the requests that are filed under it, each with its number and its tie."""

    number: int
    source: Outcome
    steps: list[tuple[int, Outcome, str]] = field(default_factory=list)
    more: int = 0
    text: str = ""
    keys: set[str] = field(default_factory=set)

    def hear(self, outcome: Outcome) -> None:
        text = "\n".join(finding.text for finding in outcome.findings if finding.risk >= NOTE_RISK)
        self.text = (self.text + text.lower())[-_MAX_TEXT:]
        self.keys.update(keys_in_page(text))

    def tie(self, outcome: Outcome, keys: set[str]) -> str:
        origin, page = origin_of(outcome.url), self.source.url
        if not self.keys.isdisjoint(keys):
            return _VALUE
        if origin and origin != origin_of(page) and origin.host in self.text:
            return _HOST
        if any(source["url"] == page for source in outcome.sources):
            return _SOURCE
        return _PAGE if outcome.referer == page else _ORDER


class Trails:
    def __init__(self) -> None:
        self.all: list[Trail] = []

    def add(self, number: int, outcome: Outcome, fields: Sequence[tuple[str, str]]) -> None:
        # An exchange ends later than it starts, and what was delivered meanwhile can't have caused it.
        own = [trail for trail in self.all if (trail.source.task, trail.source.run) == (outcome.task, outcome.run)]
        if not outcome.is_report and (earlier := [trail for trail in own if trail.source.delivered <= outcome.time]):
            self._file(number, outcome, fields, earlier)
        if outcome.risk < ALERT_RISK:
            return
        if own and outcome.is_report and own[-1].source.url == outcome.url:
            own[-1].hear(outcome)
        elif len(self.all) < MAX_TRAILS:
            self.all.append(trail := Trail(number, outcome))
            trail.hear(outcome)

    def _file(self, number: int, outcome: Outcome, fields: Sequence[tuple[str, str]], trails: list[Trail]) -> None:
        keys = {key for value in values_in(fields) for key in value.keys}
        tie, trail = min(
            ((trail.tie(outcome, keys), trail) for trail in reversed(trails)), key=lambda t: TIES.index(t[0])
        )
        is_named = tie in (_VALUE, _HOST, _SOURCE)
        if not (is_named or outcome.is_page or outcome.is_action or outcome.needs_attention):
            return
        if len(trail.steps) < MAX_STEPS * (2 if is_named else 1):
            trail.steps.append((number, replace(outcome, findings=outcome.riskiest[:1]), tie))
        else:
            trail.more += 1
