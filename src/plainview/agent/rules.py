"""Puts a step to the rules that the proxy has for requests."""

from dataclasses import replace

from plainview.agent.step import LOOKS, NAVIGATIONS, Step
from plainview.policy import Decision, Policy, Request, Task
from plainview.policy.actions.classify import Classification, classify
from plainview.policy.actions.table import judge_action, trust_in
from plainview.policy.config.trust import Level
from plainview.policy.decide import check_origin, check_status
from plainview.policy.decision import refusal
from plainview.policy.leaks import open_web
from plainview.policy.leaks.memory import NO_MEMORY, Memory
from plainview.policy.origins import origin_of

_NOT_THE_WEB = refusal("not-allowed", "Only http and https addresses can be opened.", rule="allow")
_NO_ORIGIN = refusal("low-trust", "This page has no origin, so it may only be read.", rule="trust.low")
_READ = Decision("allow", reason="It only reads.", rule="read")
_GESTURE = Decision("allow", reason="The proxy judges the requests that follow.", rule="gesture")


def decide_step(policy: Policy, task: Task, step: Step, now: float, memory: Memory = NO_MEMORY) -> Decision:
    """`memory` matters only to an address that the agent wrote."""
    if stopped := check_status(task):
        return stopped
    if step.destination and step.destination != "about:blank":
        if origin_of(step.destination) is None:
            return _NOT_THE_WEB
        if not (admitted := check_origin(policy, task, Request.to("GET", step.destination))).allowed:
            return admitted
    if step.is_action:
        decision = _judge_action(policy, task, step, now)
    else:
        decision = _READ if step.name in LOOKS | NAVIGATIONS else _GESTURE
    if decision.verdict == "block" or not (unnamed := _unnamed(policy, task, step, now, memory)):
        return decision
    if decision.allowed or unnamed[1].verdict == "block":
        return unnamed[1]
    return replace(decision, reason=f"{decision.reason} {unnamed[1].reason}")


def request_of(policy: Policy, task: Task, step: Step, now: float) -> Request | None:
    """The request that stands for an action, as if from the least trusted of the frames that it is in."""
    pages = step.origins or (step.url,)
    weakest = min(pages, key=lambda page: trust_in(policy, task, origin_of(page), now))
    is_elsewhere = step.destination and (step.is_composed or step.name in ("download_file", "navigate_to_settings"))
    address = step.destination if is_elsewhere else step.frame
    if not (step.request or origin_of(address)):
        return None
    request = step.request or Request.to("POST", address)
    return replace(request, headers={**request.headers, "origin": weakest})


def unnamed_request(policy: Policy, task: Task, step: Step, now: float) -> Request | None:
    """The request that stands for a step that waits because nobody has named an origin. It is to that origin."""
    unnamed = _unnamed(policy, task, step, now, NO_MEMORY)
    return Request.to("GET", unnamed[0]) if unnamed and origin_of(unnamed[0]) else None


def trust_of_step(policy: Policy, task: Task, step: Step, now: float) -> Level:
    places = [*(step.origins or [step.url]), *([step.request.url] if step.request else [])]
    return min(trust_in(policy, task, origin_of(place), now) for place in places)


def _unnamed(policy: Policy, task: Task, step: Step, now: float, memory: Memory) -> tuple[str, Decision] | None:
    """The first place that the step may not tell anything, and why."""
    if step.is_composed:
        checks = [(step.destination, open_web.check_address(policy, task, step.destination, memory, now))]
    elif step.name in (*NAVIGATIONS, "read", "screenshot") or step.pays_itself or not origin_of(step.frame):
        checks = []
    else:
        checks = [(step.frame, open_web.check_gesture(policy, task, step.frame, now))]
    is_search = step.name == "search"
    typing = [(frame, open_web.check_typing(policy, task, frame, now, is_search=is_search)) for frame in step.receivers]
    return next(((place, decision) for place, decision in (*typing, *checks) if decision), None)


def _judge_action(policy: Policy, task: Task, step: Step, now: float) -> Decision:
    request = request_of(policy, task, step, now)
    if request is None:
        return _NO_ORIGIN
    if not step.request:  # Methods and paths narrow requests, and the proxy will hold any request to them.
        task = task.but(elevations=[elevation.but(methods=(), paths=()) for elevation in task.elevations])
    method = classify(policy.actions, step.request).method if step.request else request.method
    decision = judge_action(policy, task, request, Classification("action", method, step.kinds), now)
    if decision.code == "read-only":
        return replace(decision, reason=f"This step ({step.name}) is an action, and the agent may only read.")
    if not decision.allowed:
        return decision
    return replace(decision, reason=f"It is granted by {decision.rule}.", spends=decision.spends and step.pays_itself)
