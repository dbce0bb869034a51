"""Puts a step to the table that the proxy uses for requests."""

from dataclasses import replace

from plainview.agent.step import READS, Step
from plainview.policy import Decision, Policy, Request, Task
from plainview.policy.actions import judge_action, trust_in
from plainview.policy.classify import Nature, classify
from plainview.policy.decide import check_origin, check_status
from plainview.policy.decision import refusal
from plainview.policy.origins import origin_of
from plainview.policy.trust import Level

_NOT_THE_WEB = refusal("not-allowed", "Only http and https addresses can be opened.", rule="allow")
_NO_ORIGIN = refusal("low-trust", "This page has no origin, so it may only be read.", rule="trust.low")
_READ = Decision("allow", reason="It only reads.", rule="read")
_SEARCH = Decision("allow", reason="The policy allows searching.", rule="actions.type_in_search")
_SEARCH_HINT = "To allow only typing in search boxes, set actions.type_in_search = true."


def decide_step(policy: Policy, task: Task, step: Step, now: float) -> Decision:
    if stopped := check_status(task):
        return stopped
    if step.destination and step.destination != "about:blank":
        if origin_of(step.destination) is None:
            return _NOT_THE_WEB
        if not (admitted := check_origin(policy, task, Request.to("GET", step.destination))).allowed:
            return admitted
    if step.name in READS and not step.kinds:
        return _READ
    request = request_of(policy, task, step, now)
    if request is None:
        return _NO_ORIGIN
    if step.name == "search" and trust_of_step(policy, task, step, now) is not Level.UNTRUSTED:
        return _SEARCH
    if not step.request:  # Methods and paths narrow requests, and the proxy will hold any request to them.
        task = task.but(elevations=[elevation.but(methods=(), paths=()) for elevation in task.elevations])
    method = classify(policy.actions, step.request).method if step.request else request.method
    decision = judge_action(policy, task, request, Nature("action", method, step.kinds), now)
    if decision.code == "read-only":
        decision = replace(decision, reason=f"This step ({step.name}) is an action, and the agent may only read.")
    if decision.verdict == "block" and step.name == "type" and not policy.actions.type_in_search:
        decision = replace(decision, remedy=f"{_SEARCH_HINT} {decision.remedy}")
    return replace(decision, reason=f"It is granted by {decision.rule}.") if decision.allowed else decision


def request_of(policy: Policy, task: Task, step: Step, now: float) -> Request | None:
    """The request that stands for an action, as if from the least trusted of the frames that it is in."""
    pages = step.origins or (step.url,)
    weakest = min(pages, key=lambda page: trust_in(policy, task, origin_of(page), now))
    is_elsewhere = step.name in ("download_file", "navigate_to_settings") and step.destination
    address = step.destination if is_elsewhere else step.url if origin_of(step.url) else pages[0]
    if not (step.request or origin_of(address)):
        return None
    request = step.request or Request.to("POST", address)
    return replace(request, headers={**request.headers, "origin": weakest})


def trust_of_step(policy: Policy, task: Task, step: Step, now: float) -> Level:
    places = [*(step.origins or [step.url]), *([step.request.url] if step.request else [])]
    return min(trust_in(policy, task, origin_of(place), now) for place in places)
