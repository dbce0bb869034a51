"""Reads back what an observing proxy saw."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from plainview.audit.format import Entry
from plainview.audit.reading import read_entries
from plainview.errors import PlainviewError
from plainview.policy import addresses
from plainview.policy.explain.suggest import Sighting

_SIGHTING = TypeAdapter(Sighting)
_NAMES = [field.name for field in fields(Sighting)]


def read_sightings(state_dir: Path, task: str | None = None) -> Iterator[Sighting]:
    """Raises PlainviewError if there are none."""
    found = False
    try:
        for entry in read_entries(state_dir):
            if task in (None, entry.get("task")) and (sighting := sighting_in(entry)):
                found = found or entry.get("rule") != addresses.RULE
                yield sighting
    except OSError as error:
        raise PlainviewError(f"{error.filename or state_dir}: {error.strerror}") from error
    except ValidationError as error:
        raise PlainviewError(f"the log in {state_dir} is damaged; run `plainview audit verify`") from error
    if not found:
        whose = f" for the task {task}" if task else ""
        raise PlainviewError(f"nothing was observed in {state_dir}{whose}; run the agent with --observe first")


def sighting_in(entry: Entry) -> Sighting | None:
    if entry.get("rule") == addresses.RULE:  # Observing let it as far as the look-up, which refused it.
        return Sighting(entry.get("url", ""), "", doubt="private")
    if entry.get("event") in ("observed", "seen"):
        return _SIGHTING.validate_python({name: entry[name] for name in _NAMES if name in entry})
    return None
