"""Where animations leave an element once the page has settled."""

import math
from collections.abc import Mapping
from itertools import cycle

from plainview.content.css.declarations import parse_block
from plainview.content.css.lengths import number, seconds
from plainview.content.css.limits import Budget
from plainview.content.css.properties import Values
from plainview.content.css.sheet import Frames
from plainview.content.css.shorthands import ANIMATION_DEFAULTS
from plainview.content.css.syntax import UNKNOWN, split
from plainview.content.strip.thresholds import BRIEF_ANIMATION

_LONGER_THAN_A_VISIT = 300.0


def animated(values: Values, keyframes: Mapping[str, Frames], budget: Budget) -> Values:
    """The values that animations override. A property that a person could watch changing is UNKNOWN."""
    result: Values = {}
    names, *others = (split(values.get(name, default), ",") for name, default in ANIMATION_DEFAULTS.items())
    if names == [UNKNOWN]:
        return dict.fromkeys(("opacity", "visibility", "transform", "clip-path"), UNKNOWN)
    for name, *timing in zip(names, *map(cycle, others), strict=False):
        frames = keyframes.get(name.strip("\"'"), [])
        budget.spend(sum(10 + len(block) // 10 for _, block in frames))
        moment = _moment(*timing) if values.get("animation-timeline", "auto") == "auto" else math.nan
        if moment is None:
            continue
        for longhand, track in _tracks(frames).items():
            if len(set(track.values())) == 1 and {0, 1} <= track.keys():
                result[longhand] = track[0]
            elif moment not in (0, 1):
                result[longhand] = UNKNOWN
            elif moment in track:
                result[longhand] = track[moment]
    return result


def _moment(duration: str, delay: str, count: str, direction: str, fill: str, state: str) -> float | None:
    """The offset at which an animation rests: NaN if it does not, and None if it then has no effect."""
    length, wait, turns = seconds(duration), seconds(delay), math.inf if count == "infinite" else number(count)
    if length is None or wait is None or turns is None or wait < 0 or UNKNOWN in (direction, fill, state):
        return math.nan
    first = 1.0 if "reverse" in direction else 0.0
    if state == "paused" or wait > _LONGER_THAN_A_VISIT:
        return first if fill in ("backwards", "both") or (length and not wait) else None
    if not wait + length * turns <= BRIEF_ANIMATION or turns % 1:
        return math.nan
    if fill not in ("forwards", "both"):
        return None
    return first if turns == 0 or ("alternate" in direction and turns % 2 == 0) else 1 - first


def _tracks(frames: Frames) -> dict[str, dict[float, str]]:
    tracks: dict[str, dict[float, str]] = {}
    for offsets, declarations in frames:
        found = [number({"from": "0", "to": "1"}.get(word, word)) for word in split(offsets.lower(), ",")]
        for name, value in parse_block(declarations).normal.items():
            tracks.setdefault(name, {}).update({0.5 if offset is None else offset: value for offset in found})
    return tracks
