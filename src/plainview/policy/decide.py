"""The order of the checks on a request. The first refusal wins."""

from dataclasses import replace
from functools import lru_cache

from plainview.policy.actions import judge_action
from plainview.policy.carried import Carried, search
from plainview.policy.classify import READ_METHODS, Nature, classify
from plainview.policy.decision import Decision, refusal
from plainview.policy.leaks import find_leak, refuse_leak
from plainview.policy.memory import NO_MEMORY, Memory
from plainview.policy.open_web import check_open_web, is_restricted
from plainview.policy.patterns import Reach
from plainview.policy.request import Request
from plainview.policy.schema import Policy
from plainview.policy.task import Task


def decide(
    policy: Policy,
    task: Task,
    request: Request,
    now: float,
    memory: Memory = NO_MEMORY,
    *,
    carried: Carried | None = None,
    nature: Nature | None = None,
) -> Decision:
    """A decision that `spends` holds only if the task is charged in the same atomic step as it is read.

    `carried` and `nature` are the results of `carried.search` and `classify`, for a caller that has them already.
    """
    nature = nature or classify(policy.actions, request)
    admitted = check_origin(policy, task, request, is_read=nature.kind in ("read", "heartbeat"))
    if nature.kind == "beacon":
        return Decision("block", admitted.code or "beacon", "Beacons are dropped.", rule=nature.rule, quiet=True)
    if task.status != "running":
        return admitted
    carried = carried or search(request, memory)
    leak = find_leak(policy, request, memory, carried)
    if leak and leak.place == "host name":  # Any other refusal would quote the name.
        decision = refuse_leak(request, memory, leak)
        return decision if admitted.allowed else replace(decision, code=admitted.code)
    if not admitted.allowed:
        return admitted
    restricted = is_restricted(policy, task, request.origin, admitted, now)
    open_web = check_open_web(policy, task, request, memory) if restricted else None
    if open_web and open_web.verdict == "block":
        return open_web
    if leak:
        return replace(refuse_leak(request, memory, leak), reach=admitted.reach)
    if carried.unreadable:
        nature = replace(nature, kind="action", sensitive=nature.sensitive | {"unreadable"})
    if nature.kind != "action":
        return replace(open_web, reach=admitted.reach) if open_web else admitted
    action = judge_action(policy, task, request, nature, now)
    if open_web and action.allowed:
        action = replace(open_web, rule=f"{open_web.rule}, {action.rule}", kinds=action.kinds)
    return replace(action, reach=admitted.reach)


def decide_download(policy: Policy, task: Task, request: Request, now: float) -> Decision:
    """For a response that `is_download`."""
    return check_status(task) or judge_action(policy, task, request, _DOWNLOAD, now)


def check_origin(policy: Policy, task: Task, request: Request, *, is_read: bool = True) -> Decision:
    """The checks that need no body."""
    if stopped := check_status(task):
        return stopped
    origin = request.origin
    visit, granted = policy.allowed_origins.match(origin), task.allowed_origins.match(origin)
    if granted and (not visit or len(granted.host) > len(visit.host)):
        visit = granted
    load = policy.subresource_origins.match(origin)
    is_subresource = is_read and request.label == "subresource"
    if load and is_subresource and not (visit and visit.host):
        return _admission("subresources", load.text, load.reach)
    if visit:
        return _admission("allow", visit.text, visit.reach)
    reason = f"{origin} is allowed only for what pages load." if load else f"{origin} is not an allowed origin."
    key = "subresources" if is_subresource and request.method in READ_METHODS else "allow"
    remedy = f"Start plainview with --allow {origin}, or add it to the policy:"
    return refusal("not-allowed", reason, remedy, f'{key} = ["{origin}"]', rule="allow")


@lru_cache(maxsize=1024)
def _admission(key: str, pattern: str, reach: Reach) -> Decision:
    return Decision("allow", rule=f"{key}: {pattern}", reach=reach)


_DOWNLOAD = Nature("action", "GET", frozenset({"download"}))


def check_status(task: Task) -> Decision | None:
    if task.status == "paused":
        remedy = f"Review it, then run: plainview task resume {task.id}"
        return refusal("paused", "The task is paused until its owner has reviewed it.", remedy, rule="task")
    if task.status == "ended":
        return refusal("task-ended", "The task has ended.", f"Start another: plainview task new {task.id}", rule="task")
    return None
