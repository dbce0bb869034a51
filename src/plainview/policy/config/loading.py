"""From a policy file to a Policy, or to a message that names the file, the key and the cause."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from plainview.errors import PlainviewError
from plainview.policy.config.fields import Mode
from plainview.policy.config.places import checked_allowed
from plainview.policy.config.schema import Policy
from plainview.text import decode_file

_VARIABLES = {"AGENT_MODE": TypeAdapter[Any](Mode), "MAX_ACTIONS": TypeAdapter[Any](NonNegativeInt)}


def load_policy(
    path: Path | None, allow: Sequence[str] = (), *, observe: bool = False, added: Mapping[str, Sequence[Any]] = {}
) -> Policy:
    """The policy in the file, or the default one, with the options and the environment applied.

    `added` extends its lists. Raises PlainviewError.
    """
    for pattern in allow:
        try:
            checked_allowed(pattern)
        except ValueError as error:
            raise PlainviewError(f"--allow: {error}") from error
    policy = parse_policy(read_policy_text(path), str(path)) if path else Policy()
    mode, budget = map(_variable, _VARIABLES)
    keys = policy.model_dump(exclude_unset=True)
    keys |= {"allow": (*policy.allow, *allow), "mode": mode or policy.mode, "observe": observe or policy.observe}
    keys |= {key: (*keys.get(key, ()), *items) for key, items in added.items()}
    for credential in keys.get("credentials", ()):
        if path and (file := credential.get("from_file")):
            credential["from_file"] = str(path.expanduser().parent / Path(file).expanduser())
    if mode == "read-only":  # Whoever sets this for one start means no action at all.
        keys.pop("grants", None)
    if budget is not None:
        keys.setdefault("actions", {})["budget"] = budget
    return Policy.model_validate(keys)


def parse_policy(text: str, source: str = "policy") -> Policy:
    try:
        return Policy.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise PlainviewError(f"{source}: not valid TOML: {error}{_typing_hint(text, error)}") from error
    except ValidationError as error:
        raise PlainviewError("\n".join(f"{source}: {_describe(fault)}" for fault in error.errors())) from error


def section_of(annotation: object) -> type[BaseModel] | None:
    """The table that a field holds, alone or in a list."""
    candidates = (annotation, *get_args(annotation))
    return next((kind for kind in candidates if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def _variable(name: str) -> Any:
    try:
        return _VARIABLES[name].validate_python(value) if (value := os.environ.get(name, "").strip()) else None
    except ValidationError as error:
        raise PlainviewError(f"{name}{_describe(error.errors()[0])}") from error


def read_policy_text(path: Path) -> str:
    try:
        return decode_file(path.expanduser().read_bytes())
    except OSError as error:
        raise PlainviewError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise PlainviewError(f"{path}: not UTF-8 text, which TOML requires; save it as UTF-8") from error


def _typing_hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    """The parser names the place of these slips, but not their cause."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    if re.search("[\u2018-\u201f]", line):
        return '; the line has curly quotes, and TOML takes only straight ones (")'
    if "\u00a0" in line:
        return "; the line has a no-break space, and TOML takes only plain ones"
    if "\\" in line:
        return "; between double quotes a backslash starts an escape, so put a Windows path in single quotes"
    return ""


def _describe(fault: Mapping[str, Any]) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    match fault["type"]:
        case "extra_forbidden":
            return f"{key}: unknown key; the nearest known one is {_nearest_key(fault['loc'])}"
        case "value_error":
            return f"{key}: {fault['ctx']['error']}"
        case "missing":
            return f"{key}: this key is required"
        case "tuple_type":
            return f"{key}: should be a list, not {fault['input']!r}"
        case "model_type":
            return f"{key}: should be a table of keys, not {fault['input']!r}"
    return f"{key}: {fault['msg'].removeprefix('Input ')}, not {fault['input']!r}"


def _nearest_key(location: Sequence[str | int]) -> str:
    *tables, name = (part for part in location if isinstance(part, str))

    def closeness(key: tuple[str, ...]) -> tuple[float, bool]:
        same_table = list(key[:-1]) == tables
        return difflib.SequenceMatcher(None, name.lower(), key[-1]).ratio() + 0.2 * same_table, same_table

    return ".".join(max(_keys(Policy), key=closeness))


def _keys(model: type[BaseModel]) -> Iterator[tuple[str, ...]]:
    for name, field in model.model_fields.items():
        yield (name,)
        if section := section_of(field.annotation):
            yield from ((name, *key) for key in _keys(section))
