"""Ready-made parts of a policy. The data is in presets.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated

from pydantic import AfterValidator

from plainview.policy.config.fields import OneOrMany, Patterns, Section, Word
from plainview.policy.config.models import Model
from plainview.policy.config.path_rules import Rules


class Preset(Section):
    summary: str
    includes: tuple[str, ...] = ()
    allow: Patterns = ()
    subresources: Patterns = ()
    reads: Rules = ()
    models: tuple[Model, ...] = ()


@cache
def _tables() -> dict[str, object]:
    return tomllib.loads(files(__package__).joinpath("presets.toml").read_text("utf-8"))


def preset_names() -> list[str]:
    return list(_tables())


def preset(name: str) -> Preset:
    own = Preset.model_validate(_tables()[name])
    parts = [own, *map(preset, own.includes)]
    lists = ("allow", "subresources", "reads", "models")
    return own.model_copy(update={key: tuple(item for part in parts for item in getattr(part, key)) for key in lists})


def _checked_name(name: str) -> str:
    if name not in _tables():
        raise ValueError(f"{name!r} is not a preset; there are {', '.join(_tables())}")
    return name


PresetNames = Annotated[tuple[Annotated[str, Word, AfterValidator(_checked_name)], ...], OneOrMany]
