"""The agents and toolchains that need no options. The data is in known.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path

from pydantic import BaseModel


class Agent(BaseModel, extra="forbid", frozen=True):
    presets: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    folder: str = ""
    folder_variable: str = ""
    copied: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    key_file: str = ""
    key_variables: tuple[str, ...] = ()
    variables: dict[str, str] = {}


class Known(BaseModel, extra="forbid", frozen=True):
    toolchains: tuple[str, ...]
    toolchain_variables: tuple[str, ...]
    agents: dict[str, Agent]


@cache
def known() -> Known:
    return Known.model_validate(tomllib.loads(files(__package__).joinpath("known.toml").read_text("utf-8")))


def agent_for(program: str) -> Agent:
    return known().agents.get(Path(program).name, Agent())
