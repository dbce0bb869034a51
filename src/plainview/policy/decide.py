"""The order of the checks on a request. The first refusal wins."""

import re
from dataclasses import replace
from functools import lru_cache

from plainview.policy.actions.acting_get import acting_get
from plainview.policy.actions.classify import (
    A_MESSAGE,
    A_POST,
    READ_METHODS,
    Classification,
    ParsedRequest,
    classify,
    paths_of,
)
from plainview.policy.actions.table import judge_action
from plainview.policy.actions.traced import trace, with_tracing
from plainview.policy.addresses import address_without_lookup, classify_address, refuse_address
from plainview.policy.config.places import origin_in
from plainview.policy.config.schema import Policy
from plainview.policy.decision import Decision, refusal
from plainview.policy.leaks.check import find_leak, refuse_leak
from plainview.policy.leaks.memory import NO_MEMORY, Memory
from plainview.policy.leaks.open_web import check_open_web, is_restricted
from plainview.policy.leaks.page_requests import is_idle_chatter
from plainview.policy.leaks.secret_search import Carried, search
from plainview.policy.leaks.sign_in import is_signed_in
from plainview.policy.origins import is_address
from plainview.policy.request import Request
from plainview.policy.task import Task
from plainview.policy.urls.patterns import Reach
from plainview.policy.urls.sites import has_public_suffix

# As deep as a repository lies on a code host.
_PLAIN_START = re.compile(r"(?:/\w[\w.-]{0,99}(?=/|$)){1,2}", re.ASCII)


def decide(
    policy: Policy,
    task: Task,
    request: Request,
    now: float,
    memory: Memory = NO_MEMORY,
    *,
    carried: Carried | None = None,
    nature: Classification | None = None,
) -> Decision:
    """A decision that `spends` holds only if the task is charged in the same atomic step as it is read.

    `carried` and `nature` are the results of `carried.search` and `classify`, for a caller that has them already.
    """
    alone = nature or classify(policy.actions, request)
    nature = in_context(policy, task, request, alone, memory, now)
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
    restricted = is_restricted(policy, task, request, admitted, memory, now)
    open_web = check_open_web(policy, task, request, memory) if restricted else None
    if open_web and open_web.verdict == "block":
        return open_web
    address = open_web and address_without_lookup(request.origin.host)
    if address and (unreachable := refuse_address(request.origin, admitted.reach, address)):
        return unreachable  # No answer could let it through, so nobody is asked.
    if leak:
        return replace(refuse_leak(request, memory, leak), reach=admitted.reach)
    if carried.unreadable:
        nature = replace(nature, kind="action", sensitive=nature.sensitive | {"unreadable"})
    if nature is _CHATTER:
        return replace(admitted, rule=nature.rule, reach="public")
    if nature.kind != "action":
        return replace(open_web, reach=admitted.reach) if open_web else admitted
    values = nature.values if alone.kind == "action" else ParsedRequest(request).values
    traced = trace(policy, task, request.origin, values, memory.sources, now)
    action = with_tracing(judge_action(policy, task, request, nature, now), traced)
    if open_web and action.allowed:
        action = replace(open_web, rule=f"{open_web.rule}, {action.rule}", kinds=action.kinds)
    return replace(action, reach=admitted.reach)


def in_context(
    policy: Policy, task: Task, request: Request, nature: Classification, memory: Memory, now: float
) -> Classification:
    """Whether a request reads or acts also depends on whose authority it carries."""
    if nature.kind == "read" and request.method in ("GET", "HEAD") and not request.is_message:
        return (is_signed_in(policy, task, request, memory) and acting_get(policy.actions, request)) or nature
    if nature.rule not in (A_POST, A_MESSAGE) or nature.sensitive or _is_local(request.origin.host):
        return nature
    is_chatter = is_idle_chatter(policy, task, request, memory, now) and not is_signed_in(policy, task, request, memory)
    return _CHATTER if is_chatter else nature


def _is_local(host: str) -> bool:
    """As far as its name tells. Any other host is held to a public address when it is dialled."""
    return classify_address(host) != "public" if is_address(host) else not has_public_suffix(host)


_CHATTER = Classification("read", "POST", rule="a public page's own script")


def decide_download(policy: Policy, task: Task, request: Request, now: float) -> Decision:
    """For a response that `is_download`."""
    return check_status(task) or judge_action(policy, task, request, _DOWNLOAD, now)


def check_origin(policy: Policy, task: Task, request: Request, *, is_read: bool = True) -> Decision:
    """The checks that need no body."""
    if stopped := check_status(task) or check_denied(policy, request):
        return stopped
    origin = request.origin
    has_one_path = policy.allowed_paths and len(paths_of(request)) == 1
    if has_one_path and (place := policy.allowed_paths.match(origin, request.path)):
        return _admission("allow", place, origin_in(place).reach)
    visit, granted = policy.allowed_origins.match(origin), task.allowed_origins.match(origin)
    if granted and (not visit or len(granted.host) > len(visit.host)):
        visit = granted
    load = policy.subresource_origins.match(origin)
    is_subresource = is_read and request.label == "subresource"
    if load and is_subresource and not (visit and visit.host):
        return _admission("subresources", load.text, load.reach)
    if visit:
        return _admission("allow", visit.text, visit.reach)
    if policy.allowed_paths.covers(origin):
        start = _PLAIN_START.match(request.path)
        line = f'allow = ["{origin}{start[0] if start else ""}"]'
        return refusal("not-allowed", f"Only other paths on {origin} are allowed.", "To allow this:", line, "allow")
    reason = f"{origin} is allowed only for what pages load." if load else f"{origin} is not an allowed origin."
    key = "subresources" if is_subresource and request.method in READ_METHODS else "allow"
    remedy = f"Start plainview with --allow {origin}, or add it to the policy:"
    return refusal("not-allowed", reason, remedy, f'{key} = ["{origin}"]', rule="allow")


def check_denied(policy: Policy, request: Request) -> Decision | None:
    if not (policy.deny and (place := policy.denied.match(request.origin, paths_of(request)))):
        return None
    remedy = f"Take {place} out of the policy's `deny` list."
    return refusal("not-allowed", f"The policy denies this address on {request.origin}.", remedy, rule=f"deny: {place}")


@lru_cache(maxsize=1024)
def _admission(key: str, pattern: str, reach: Reach) -> Decision:
    return Decision("allow", rule=f"{key}: {pattern}", reach=reach)


_DOWNLOAD = Classification("action", "GET", frozenset({"download"}))


def check_status(task: Task) -> Decision | None:
    if task.status == "paused":
        remedy = f"Review it, then run: plainview task resume {task.id}"
        return refusal("paused", "The task is paused until its owner has reviewed it.", remedy, rule="task")
    if task.status == "ended":
        return refusal("task-ended", "The task has ended.", f"Start another: plainview task new {task.id}", rule="task")
    return None
