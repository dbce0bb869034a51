"""Lets the request that a step causes use the budget and the approval that the step already had."""

from collections.abc import Callable
from dataclasses import replace

from plainview.policy import open_web
from plainview.policy.actions import has_budget, parties
from plainview.policy.decision import Decision
from plainview.policy.request import Request
from plainview.policy.schema import Policy
from plainview.policy.sites import site_of, site_of_url
from plainview.policy.task import Handover, Task


def redeem(
    policy: Policy, task: Task, request: Request, decide: Callable[[Task], Decision], now: float
) -> tuple[Task, Decision]:
    """The decision, and the task after it has been charged for it.

    A step's unit is given back before the request is judged as usual, so paying grants nothing. A step's approval
    answers one hold, and never a refusal.
    """
    decision = decide(task)
    if not (decision.spends or decision.verdict == "hold") or decision.rule == open_web.RULE:
        return task, decision
    fitting = [handover for handover in reversed(task.handovers) if _fits(handover, request, now)]
    if paid := next((handover for handover in fitting if handover.paid), None):
        task = _changed(task.charged(paid.elevation_id, -1), paid.id, paid=False)
        decision = decide(task)
    approved = next((handover for handover in fitting if _answers(handover, task, request, decision)), None)
    if approved:
        task = _changed(task, approved.id, approval=None)
        allowed = Decision("allow", rule=f"approval {approved.approval}", reach=decision.reach, kinds=decision.kinds)
        decision = replace(allowed, spends=has_budget(policy, task))
    return task.charged(decision.elevation_id) if decision.spends else task, decision


def _fits(handover: Handover, request: Request, now: float) -> bool:
    destination, *pages = map(str, parties(request))
    if destination == handover.origin:
        is_caused = all(page in (handover.origin, handover.page) for page in pages)
    else:  # Where the markup names no request, the page's script may send it to its site's API.
        is_own_site = site_of(request.origin.host) == site_of_url(handover.origin)
        is_caused = handover.path is None and is_own_site and set(pages) == {handover.page}
    return is_caused and now < handover.expires


def _answers(handover: Handover, task: Task, request: Request, decision: Decision) -> bool:
    """The person must have been shown every kind, and every injection that the task has read."""
    return (
        decision.verdict == "hold"
        and handover.approval is not None
        and handover.path in (None, request.path)
        and decision.kinds.issubset(handover.kinds)
        and (handover.kinds != ("download",) or "download" in decision.kinds)  # It was approved as a file to fetch.
        and all(alert.time <= handover.alerts_until for alert in task.alerts)
    )


def _changed(task: Task, handover_id: str, **changes: object) -> Task:
    return task.but(handovers=[each.but(**changes) if each.id == handover_id else each for each in task.handovers])
