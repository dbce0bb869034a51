"""What a capture's requests need of a policy, for `plainview policy suggest`."""

from collections.abc import Sequence
from pathlib import Path

from plainview.audit.sightings import sighting_in
from plainview.errors import PlainviewError
from plainview.policy import load_policy
from plainview.policy.explain.suggest import Sighting
from plainview.replay.outcome import Outcome
from plainview.replay.player import replay
from plainview.replay.run import open_capture


def sightings_in_capture(path: Path, allow: Sequence[str] = (), task: str | None = None) -> tuple[list[Sighting], bool]:
    """What an observing proxy would have seen, and whether all of the file could be read. Raises PlainviewError."""
    sightings: list[Sighting] = []

    def take(outcome: Outcome) -> None:
        if task in (None, outcome.task):
            sightings.extend(filter(None, map(sighting_in, outcome.log)))

    with open_capture(path) as capture:
        replay(capture, load_policy(None, allow, observe=True), take)
    if not sightings:
        raise PlainviewError(f"{path} holds no requests{f' of the task {task}' if task else ''}")
    return sightings, not capture.faults
