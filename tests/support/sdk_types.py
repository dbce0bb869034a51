"""Every place where an SDK's own types let a call hold a string."""

import sys
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict


def places(kind, text, label="", seen=None):
    """For each, its dotted name and the smallest value with `text` there. A type is visited once under each key."""
    seen = set() if seen is None else seen
    origin, inner = get_origin(kind), get_args(kind)
    if kind in (str, object, Any):
        yield label, text
    elif hasattr(kind, "__value__"):
        yield from places(inner[0] if inner else kind.__value__, text, label, seen)
    elif origin is Annotated:
        yield from places(inner[0], text, label, seen)
    elif is_typeddict(kind):
        yield from _members(kind, text, label, seen)
    elif isinstance(origin, type) and issubclass(origin, Mapping):
        yield from ((name, {"any": value}) for name, value in places(inner[1], text, f"{label}.*", seen))
    elif isinstance(origin, type) and (issubclass(origin, Iterable) or origin.__name__ == "SequenceNotStr"):
        yield from ((name, [value]) for name, value in places(inner[0], text, label, seen))
    elif origin is not Literal:
        for choice in inner:
            yield from places(choice, text, label, seen)


def _members(kind, text, label, seen):
    if (visit := (kind, label.rpartition(".")[2])) in seen:
        return
    seen.add(visit)
    hints = get_type_hints(kind, localns=vars(sys.modules[kind.__module__]))
    fixed = {key: word for key in ("type", "role") if (word := _literal(hints.get(key)))}
    label += f"[{fixed['type']}]" if "type" in fixed else ""
    if "type" in fixed:
        yield label, fixed
    for key in sorted(hints.keys() - fixed.keys()):
        for name, value in places(hints[key], text, f"{label}.{key}".lstrip("."), seen):
            yield name, fixed | {key: value}


def _literal(kind):
    inner = get_args(kind)
    return inner[0] if get_origin(kind) is Literal else next(filter(None, map(_literal, inner)), None)
