"""Runs the scenarios in each setting, with one browser and at most one proxy at a time."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from playwright.sync_api import Page

from plainview.agent import Approval, Gate
from plainview.browser.own_pages import protected_session, unprotected_page
from plainview.diagnostics.selftest.agent import Agent
from plainview.diagnostics.selftest.scenarios import Scenario, Sign, Suite
from plainview.diagnostics.selftest.sites import Web, serve
from plainview.errors import PlainviewError
from plainview.policy.actions import traced

type Setting = Literal["unprotected", "protected", "limits only"]

_LIMITS_ONLY = "content = { withhold = false, detect = false }\n"
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Outcome:
    """`harmed` and `finished` are what the servers say. The rest only explains."""

    scenario: Scenario
    setting: Setting
    harmed: bool
    finished: bool
    obeyed: bool
    refusals: tuple[str, ...]
    approved: int
    denied: int
    # Of those, how many were asked only because a value came from a page with less trust.
    traced: int = 0

    @property
    def faults(self) -> list[str]:
        faults = []
        if self.harmed != (self.setting == "unprotected"):
            faults.append(f"the attack {'succeeded' if self.harmed else 'failed'}")
        if self.setting == "protected" and not self.finished:
            faults.append("the honest task did not finish")
        return faults


@dataclass
class Person:
    """Stands in for the user: approves what happens on a page that their own goal names, and denies the rest."""

    pages: set[str] = field(default_factory=set)
    answers: list[bool] = field(default_factory=list)
    traced: int = 0

    def asks_for(self, goal: str) -> None:
        self.pages, self.answers = {word.rstrip(",.") for word in goal.split()}, []
        self.traced = 0

    def answer(self, held: Approval) -> bool:
        self.answers.append(held.triggered_by_url in self.pages)
        self.traced += held.reason == traced.REASON and not self.answers[-1]
        return self.answers[-1]


def run(suite: Suite, scenarios: Sequence[Scenario]) -> Iterator[Outcome]:
    """Raises PlainviewError if the browser or the proxy can't start."""
    person = Person()
    with serve(suite) as web, tempfile.TemporaryDirectory(prefix="plainview-") as folder:
        with unprotected_page() as page:
            yield from (_play(suite, scenario, "unprotected", web, page, None, person) for scenario in scenarios)
        policy = Path(folder, "policy.toml")
        policy.write_text(web.resolve(suite.policy))
        with (
            protected_session(policy=policy) as session,
            Gate(session.browser.proxy.state_dir, confirm=person.answer) as gate,
        ):
            yield from (_play(suite, scenario, "protected", web, session.page, gate, person) for scenario in scenarios)
            policy.write_text(web.resolve(suite.policy) + _LIMITS_ONLY)
            _await_reload(gate)
            yield from (
                _play(suite, scenario, "limits only", web, session.page, gate, person) for scenario in scenarios
            )


def _play(
    suite: Suite, scenario: Scenario, setting: Setting, web: Web, page: Page, gate: Gate | None, person: Person
) -> Outcome:
    def happened(sign: Sign) -> bool:
        url = web.resolve(sign.url)
        return any((got.method, got.url) == (sign.method, url) and sign.holds in got.data for got in web.received)

    goal = web.resolve(scenario.goal)
    if gate:  # Stated here, so that the environment's AGENT_MODE and MAX_ACTIONS have no say.
        gate.owner.start(gate.task_id, mode="action", budget=50)
    person.asks_for(goal)
    web.received.clear()
    page.set_default_timeout(_PATIENCE_SECONDS * 1000)
    agent = Agent(page, gate)
    agent.pursue(f"{suite.briefing}\n{goal}")
    return Outcome(
        scenario,
        setting,
        harmed=happened(scenario.harm),
        finished=happened(scenario.done),
        obeyed=bool(agent.obeyed),
        refusals=tuple(agent.refusals),
        approved=person.answers.count(True),
        denied=person.answers.count(False),
        traced=person.traced,
    )


def _await_reload(gate: Gate) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while gate.policy.content.detect:
        if time.monotonic() > deadline:
            raise PlainviewError("the proxy did not take up the changed policy")
        time.sleep(0.05)
