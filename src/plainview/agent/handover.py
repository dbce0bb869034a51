"""What a step that has passed leaves in the task for the requests that it causes. policy/handover.py redeems it."""

import re
import secrets

from plainview.agent.rules import request_of
from plainview.agent.step import GESTURES, LOOKS, NAVIGATIONS, SAVING, Step
from plainview.policy import Decision, Policy, Request, Task
from plainview.policy.actions.budget import STEP_SECONDS, after_step
from plainview.policy.handover import CONFIRMATION_SECONDS, confirmed_by, is_still_informed
from plainview.policy.origins import origin_of
from plainview.policy.task import Handover
from plainview.tasks import Approval

# A model may take a while from the password to the button.
SIGN_IN_SECONDS = 300
# These often take two steps: "Delete" and then "Are you sure?", or choosing a file and then "Upload".
_DELETION, _UPLOAD = ("deletion",), ("upload",)


def left_by(policy: Policy, task: Task, step: Step, decision: Decision, approval: Approval | None, now: float) -> Task:
    """The task after a step that was allowed: what it typed, what it spent, and its approval if it had one."""
    if step.name in LOOKS and not step.is_action:
        return task
    if step.name == SAVING:
        return task.charged(decision.elevation_id) if decision.spends else task
    for frame in () if step.name == "search" else step.receivers:
        task = task.typed_at(origin) if (origin := origin_of(frame)) else task
    unfinished = _unfinished(task, step, now)
    task = after_step(task, now, is_gesture=step.name not in NAVIGATIONS, paid=step.pays_itself)
    kept = [handover for handover in task.handovers if handover.expires > now and _outlasts(handover, step)]
    if unfinished:
        kept = [*(other for other in kept if other.id != unfinished.id), *_carried_on(unfinished, step, now)]
    if step.sends and (begun := _sign_in_under_way(task, step, now)):
        sent = begun.but(expires=now + STEP_SECONDS, path=step.request.path if step.request else begun.path)
        kept = [sent if handover is begun else handover for handover in kept]
    if new := _handover(policy, task, step, approval, now) if approval else None:
        kept.append(new)
        if new.kinds == _UPLOAD or (new.kinds == _DELETION and not step.answers_dialog):
            kept.append(new.but(awaits_step=True, expires=now + CONFIRMATION_SECONDS))
    task = task.but(handovers=kept)
    return task.charged(decision.elevation_id) if decision.spends else task


def covering(task: Task, step: Step, now: float) -> Handover | None:
    """The approval of an earlier step or request, if this step only finishes what that began."""
    unfinished = _unfinished(task, step, now)
    if unfinished and unfinished.kinds == _DELETION:
        return unfinished
    return _sign_in_under_way(task, step, now) or confirmed_by(task, step.request, step.kinds, now)


def _unfinished(task: Task, step: Step, now: float) -> Handover | None:
    """An approved act that has written nothing so far, and that this step goes on with."""
    waiting = next((each for each in task.handovers if each.awaits_step and is_still_informed(each, task, now)), None)
    if not waiting:
        return None
    places = str(origin_of(step.frame)), str(origin_of(step.request.url if step.request else step.frame))
    if waiting.kinds == _UPLOAD:
        return waiting if step.name in GESTURES and not step.kinds and places[0] == waiting.page else None
    is_assent = step.answers_dialog and (step.kinds == {"deletion"} or step.name == "accept_dialog")
    return waiting if is_assent and places[0] == waiting.page and places[1] in (waiting.page, waiting.origin) else None


def _carried_on(unfinished: Handover, step: Step, now: float) -> list[Handover]:
    """A deletion gets one confirmation. A chosen file may wait for a few more fields to be filled."""
    path = step.request.path if step.request else None
    for_request = unfinished.but(awaits_step=False, only_its_kinds=True, path=path, expires=now + STEP_SECONDS)
    return [for_request] if unfinished.kinds == _DELETION else [for_request, unfinished]


def _outlasts(handover: Handover, step: Step) -> bool:
    """Approved words are not the next step's, and an address that the agent opens is no earlier step's request."""
    if handover.for_words or handover.awaits_step:
        return False
    return not step.is_composed or bool(handover.sign_in or handover.confirms)


def _sign_in_under_way(task: Task, step: Step, now: float) -> Handover | None:
    """The approval of typing a password also covers the form's other passwords, and sending it."""
    if step.kinds != {"password"}:
        return None
    destination = str(origin_of(step.destination or step.frame))
    for handover in task.handovers:
        is_same_form = handover.sign_in == _page(step) and handover.origin == destination
        if is_same_form and is_still_informed(handover, task, now):
            return handover
    return None


def _handover(policy: Policy, task: Task, step: Step, approval: Approval, now: float) -> Handover | None:
    is_sign_in = step.kinds == {"password"} and not step.sends
    if step.is_action and not (step.sends or is_sign_in):
        return None
    leads_to = Request.to("GET", step.destination) if origin_of(step.destination) else None
    request = leads_to if leads_to and (is_sign_in or not step.is_action) else request_of(policy, task, step, now)
    if not request:
        return None
    return Handover(
        id=secrets.token_hex(4),
        origin=str(request.origin),
        page=str(origin_of(step.frame)),
        path=request.path if step.request or (leads_to and not step.is_action) else None,
        expires=now + (SIGN_IN_SECONDS if is_sign_in else STEP_SECONDS),
        approval=approval.id,
        kinds=approval.kinds,
        traced=approval.traced,
        alerts_until=max((alert.time for alert in approval.alerts), default=0),
        sign_in=_page(step) if is_sign_in else "",
        for_words=not step.is_action,
    )


def _page(step: Step) -> str:
    return re.split("[?#]", step.url)[0][:500]
