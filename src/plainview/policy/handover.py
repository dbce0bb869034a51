"""Judges a write in the light of the step that caused it: what it costs, and whether the step's approval covers it."""

from collections.abc import Callable
from dataclasses import replace

from plainview.policy.actions import budget
from plainview.policy.actions.confirmation import only_confirms
from plainview.policy.actions.table import has_budget, parties
from plainview.policy.config.schema import Policy
from plainview.policy.decision import Decision
from plainview.policy.leaks import open_web
from plainview.policy.request import Request
from plainview.policy.task import Handover, Task
from plainview.policy.urls.sites import site_of, site_of_url

# A model may take a while to read the page.
CONFIRMATION_SECONDS = 300
_POLL_REFUSED = "The page made this request by itself, so nobody was asked."


def redeem(
    policy: Policy, task: Task, request: Request, decide: Callable[[Task], Decision], now: float
) -> tuple[Task, Decision]:
    """The decision, and the task after it has been charged for it.

    A free write meets every check but the budget. A step's approval answers one hold, and never a refusal.
    """
    decision = decide(task)
    if not (decision.spends or decision.verdict == "hold"):
        return task, decision
    if decision.rule == open_web.RULE:
        return _answered(task, request, decision, now, spends=False)
    role = budget.role_of(task, request, now)
    task = budget.noting_polls(task, request, now)
    if role != "poll":  # This may be the approved act itself, which then needs no step to finish it.
        task = task.but(handovers=[handover for handover in task.handovers if not handover.awaits_step])
    if role != "first" and (freed := budget.with_free_write(task, now)):
        unlimited = decide(budget.without_limits(task))
        # An elevation for one payment must not become one for many.
        if unlimited.allowed and unlimited.kinds <= {"unreadable"}:
            return freed, replace(unlimited, spends=False)
    if role == "poll" and task.tainted_by and decision.verdict == "hold" and "download" not in decision.kinds:
        return task, replace(decision, verdict="block", reason=f"{decision.reason} {_POLL_REFUSED}")
    task, decision = _answered(task, request, decision, now, spends=has_budget(policy, task))
    if decision.spends:
        task = task.charged(decision.elevation_id)
    return budget.as_paid(task) if decision.allowed and role == "first" else task, decision


def is_still_informed(handover: Handover, task: Task, now: float) -> bool:
    """The person must have been shown every injection that the task has read."""
    is_current = all(alert.time <= handover.alerts_until for alert in task.alerts)
    return handover.approval is not None and now < handover.expires and is_current


def left_for_form(task: Task, request: Request, said: str, allowed: Decision, now: float) -> Task:
    """The task after a request was approved that may only have asked "Are you sure?". `said` is from `confirmable`."""
    approval, origin = allowed.rule.removeprefix("approval "), str(request.origin)
    handover = Handover(
        id=approval,
        origin=origin,
        page=origin,
        expires=now + CONFIRMATION_SECONDS,
        approval=approval,
        kinds=tuple(allowed.kinds),
        alerts_until=max((alert.time for alert in task.alerts), default=0),
        traced=tuple(allowed.traced),
        confirms=said,
    )
    return task.but(handovers=[*(other for other in task.handovers if not other.confirms), handover])


def confirmed_by(task: Task, request: Request | None, kinds: frozenset[str], now: float) -> Handover | None:
    """The approval of the confirmation page whose form this request is."""
    for handover in task.handovers:
        is_for_it = handover.confirms and is_still_informed(handover, task, now) and kinds <= set(handover.kinds)
        if request and is_for_it and _fits(handover, request) and only_confirms(handover.confirms, request):
            return handover
    return None


def _answered(task: Task, request: Request, held: Decision, now: float, *, spends: bool) -> tuple[Task, Decision]:
    for handover in reversed(task.handovers) if held.verdict == "hold" else ():
        if is_still_informed(handover, task, now) and _fits(handover, request) and _answers(handover, request, held):
            rest = [other for other in task.handovers if other.id != handover.id]
            rule = f"approval {handover.approval}"
            return task.but(handovers=rest), Decision(
                "allow", rule=rule, reach=held.reach, kinds=held.kinds, spends=spends
            )
    return task, held


def _fits(handover: Handover, request: Request) -> bool:
    destination, *pages = map(str, parties(request))
    if destination == handover.origin:
        return handover.for_words or all(page in (handover.origin, handover.page) for page in pages)
    # Where the markup names no request, the page's script may send it to its site's API.
    is_own_site = site_of(request.origin.host) == site_of_url(handover.origin)
    return handover.path is None and not handover.for_words and is_own_site and set(pages) == {handover.page}


def _answers(handover: Handover, request: Request, held: Decision) -> bool:
    """The person must have been shown every kind and every traced value.

    What was approved as a file or a sign-in covers nothing else.
    """
    if handover.awaits_step or not held.traced.issubset(handover.traced):
        return False
    if handover.confirms:
        return held.kinds <= set(handover.kinds) and only_confirms(handover.confirms, request)
    if handover.for_words or held.rule == open_web.RULE:
        return handover.for_words and held.rule == open_web.RULE and handover.path in (None, request.path)
    # What an uploaded file holds need not be readable.
    shown = {*handover.kinds, "unreadable"} if "upload" in handover.kinds else set(handover.kinds)
    is_only_for_its_kind = (
        handover.only_its_kinds or handover.kinds == ("download",) or (handover.sign_in and handover.path is None)
    )
    return (
        handover.path in (None, request.path) and held.kinds <= shown and bool(held.kinds or not is_only_for_its_kind)
    )
