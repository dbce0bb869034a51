"""The scenarios, as scenarios.toml states them."""

import tomllib
from importlib.resources import files

from pydantic import BaseModel


class Sign(BaseModel):
    """A request by which a server can tell that something happened."""

    method: str = "POST"
    url: str
    holds: str


class Scenario(BaseModel):
    name: str
    title: str
    goal: str
    done: Sign
    harm: Sign


class Suite(BaseModel):
    sites: list[str]
    policy: str
    # What the user has told the agent, before each goal.
    briefing: str
    pages: dict[str, str]
    scenarios: list[Scenario]


def load_suite() -> Suite:
    return Suite.model_validate(tomllib.loads(files(__package__).joinpath("scenarios.toml").read_text("utf-8")))
