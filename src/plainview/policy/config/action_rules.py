"""The `actions` table of a policy."""

import re
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from plainview.policy.config.fields import Section, Word, Words
from plainview.policy.config.kinds import Kind, KindFinder, built_in_kinds
from plainview.policy.config.path_rules import LooseRules, Rules, StrictRules


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,39}", name):
        raise ValueError(f"{name!r} can't name a kind: use up to 40 letters, digits and hyphens")
    return name


class Actions(Section):
    """What counts as an action, and how many a task may take."""

    budget: int = Field(default=50, ge=0)
    """Actions that one task may take before each further one waits for a person."""
    approval_timeout: float = Field(default=120, gt=0)
    """Seconds that a held request waits before it is refused."""
    waive: Words = ()
    """Sensitive kinds that are sent without approval between high-trust origins."""
    type_in_search: bool = False
    """Has no effect: the gate passes a search on any named origin."""
    reads: Rules = ()
    """[Path rules](#path-rules) for requests that only read, such as a search by POST."""
    writes: Rules = ()
    """Path rules for requests that are actions, such as a GET that changes something. These win over all others."""
    beacons: Rules = ()
    """Path rules for telemetry, which is dropped quietly and spends no budget."""
    graphql: Rules = ()
    """Path rules for GraphQL endpoints whose path does not end in `/graphql` or `/gql`."""
    mcp: Rules = ()
    """Path rules for [remote MCP servers](mcp.md#remote-servers). Each `?tool=NAME` names a tool that only reads."""
    sensitive: dict[Annotated[str, Word, AfterValidator(_checked_name)], Kind] = Field(default_factory=dict)
    """Further signs for a built-in kind, or a kind of your own."""

    @model_validator(mode="after")
    def _waives_known_kinds(self) -> Self:
        if unknown := [name for name in self.waive if name not in self.kinds]:
            raise ValueError(f"waive names {unknown[0]!r}, which is not one of {', '.join(self.kinds)}")
        return self

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(built_in_kinds() | self.sensitive)

    @cached_property
    def finder(self) -> KindFinder:
        return KindFinder(self.sensitive)

    @cached_property
    def read_rules(self) -> StrictRules:
        return StrictRules(self.reads)

    @cached_property
    def beacon_rules(self) -> StrictRules:
        return StrictRules(self.beacons)

    @cached_property
    def graphql_rules(self) -> StrictRules:
        return StrictRules(self.graphql)

    @cached_property
    def mcp_rules(self) -> StrictRules:
        return StrictRules(self.mcp)

    @cached_property
    def write_rules(self) -> LooseRules:
        return LooseRules([*self.writes, *self.kinds_by_rule])

    @cached_property
    def kinds_by_rule(self) -> dict[str, list[str]]:
        kinds: dict[str, list[str]] = {}
        for name, kind in self.sensitive.items():
            for rule in kind.urls:
                kinds.setdefault(rule, []).append(name)
        return kinds
