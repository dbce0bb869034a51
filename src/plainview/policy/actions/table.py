"""The table that says whether an action is sent, held or refused."""

import shlex

from plainview.policy.actions.classify import Classification
from plainview.policy.actions.granted import grants_for, push_grant
from plainview.policy.actions.login_form import is_brokered_login
from plainview.policy.actions.recipients import ADDRESSED_KINDS
from plainview.policy.config.grants import Grant, toml_value
from plainview.policy.config.schema import Policy
from plainview.policy.config.trust import Level
from plainview.policy.decision import Decision, refusal
from plainview.policy.origins import Origin, origin_of
from plainview.policy.request import Request
from plainview.policy.task import DEFAULT_TASK, Task


def trust_in(policy: Policy, task: Task, origin: Origin | None, now: float) -> Level:
    """None stands for a page that hides where it is from."""
    if origin is None:
        return Level.LOW
    if task.distrusts(origin):
        return Level.UNTRUSTED
    level = policy.trust.level(origin)
    return Level.MEDIUM if level is Level.LOW and _is_opened(policy, task, origin, now) else level


def _is_opened(policy: Policy, task: Task, origin: Origin, now: float) -> bool:
    """Whether an elevation or a grant stands in for action mode and medium trust there."""
    return bool(task.elevations_on(origin, now)) or any(grant.acts for grant in policy.grants_on(origin))


def parties(request: Request) -> list[Origin | None]:
    """The destination, and the page that caused the request as far as its headers tell."""
    site = request.headers.get("sec-fetch-site", "none")
    pages = [origin_of(request.headers[name]) for name in ("origin", "referer") if name in request.headers]
    if site == "same-origin":  # A page with no-referrer sends `Origin: null` even to itself.
        pages = [page for page in pages if page]
    elif not pages and (site != "none" or _is_loaded_over_plain_http(request)):
        pages = [None]
    return [request.origin, *pages]


def _is_loaded_over_plain_http(request: Request) -> bool:
    """There a browser sends no Sec-Fetch headers, and only its habits tell a page's request from the agent's own."""
    headers = request.headers
    if request.origin.scheme != "http" or "sec-fetch-site" in headers or request.destination == "document":
        return False
    is_browser = headers.get("user-agent", "").startswith("Mozilla/")
    return is_browser and "proxy-connection" in headers and "accept-language" in headers


def trust_of(policy: Policy, task: Task, request: Request, now: float) -> Level:
    return min(trust_in(policy, task, party, now) for party in parties(request))


def has_budget(policy: Policy, task: Task) -> bool:
    return task.spent < (policy.actions.budget if task.budget is None else task.budget)


def judge_action(policy: Policy, task: Task, request: Request, nature: Classification, now: float) -> Decision:
    origin, kinds = request.origin, nature.sensitive
    elevations = task.elevations_on(origin, now)
    in_action_mode = (task.mode or policy.mode) == "action"
    if not in_action_mode and not _is_opened(policy, task, origin, now):
        return _read_only(policy, task, request, nature)
    weakest = min(parties(request), key=lambda party: trust_in(policy, task, party, now))
    level = trust_in(policy, task, weakest, now)
    if level < Level.MEDIUM:
        return _low_trust(policy, task, request, kinds, weakest)

    def hold(rule: str, reason: str, remedy: str) -> Decision:
        return Decision("hold", "not-approved", reason, remedy, rule=rule, kinds=kinds)

    if task.tainted_by:
        remedy = f"Review what it read, then run: plainview task clear {task.id}"
        return hold("taint", "The task has read a prompt injection, so each action needs approval.", remedy)
    kinds = _unwaived(policy, task, request, kinds, level)
    expecting = [elevation for elevation in elevations if elevation.expects(nature.method, request.path, kinds)]
    if payer := next((elevation for elevation in expecting if elevation.spent < elevation.budget), None):
        return Decision("allow", rule="elevation", kinds=nature.sensitive, spends=True, elevation_id=payer.id)
    grant = _elevate(task, [origin], kinds)
    grants = grants_for(policy, request, kinds)
    if kinds and not (expecting or grants):
        reason = f"This is a sensitive action ({', '.join(sorted(kinds))}), which needs approval."
        return hold("sensitive", reason, f"To let the task do this unasked, run: {grant}")
    by_policy = in_action_mode and all(p and policy.trust.level(p) >= Level.MEDIUM for p in parties(request))
    if (kinds or not by_policy) and not grants:
        unexpected = f"The {'elevation' if elevations else 'grant'} does not expect this request."
        reason = "The elevation's budget is spent." if expecting else unexpected
        return hold("elevation", reason, f"To grant more, run: {grant}")
    if not (has_budget(policy, task) or any(each.unlimited for each in grants)):
        return hold("actions.budget", "The task has spent its budget of actions.", f"To grant more, run: {grant}")
    return Decision("allow", rule="grants" if grants else f"trust.{level}", kinds=nature.sensitive, spends=True)


def _unwaived(policy: Policy, task: Task, request: Request, kinds: frozenset[str], level: Level) -> frozenset[str]:
    if "password" in kinds and is_brokered_login(policy.credentials, task.id, request):
        kinds -= {"password"}
    return kinds.difference(policy.actions.waive) if level is Level.HIGH else kinds


def _elevate(task: Task, origins: list[Origin], kinds: frozenset[str]) -> str:
    """The owner's shell may not have the proxy's TASK_ID."""
    options = [] if task.id == DEFAULT_TASK else ["--task", task.id]
    options += [word for kind in sorted(kinds) for word in ("--kind", kind)]
    return shlex.join(["plainview", "elevate", *map(str, origins), *options])


def _opening(policy: Policy, task: Task, request: Request, kinds: frozenset[str]) -> tuple[str, str]:
    """The remedy and the policy lines that let an action through. The page that asked for it needs trust too."""
    origin = request.origin
    pages = [page for page in dict.fromkeys(parties(request)) if page and page != origin]
    pages = [page for page in pages if policy.trust.level(page) is Level.LOW]
    # A remedy reaches the agent, so it can't quote recipients. The question will.
    asks = not kinds.isdisjoint(ADDRESSED_KINDS)
    grant = Grant(origin=str(origin), act=asks or not kinds, kinds=() if asks else tuple(sorted(kinds)))
    grant = push_grant(request, kinds) or grant
    lines = [grant.line, *([f"trust.medium = {toml_value(list(map(str, pages)))}"] if pages else [])]
    lasting = "have such actions held for your approval" if asks else "grant it in the policy"
    return f"Run `{_elevate(task, [origin, *pages], kinds)} --for 10m`, or {lasting}:", "\n".join(lines)


def _read_only(policy: Policy, task: Task, request: Request, nature: Classification) -> Decision:
    what = "download a file from" if "download" in nature.sensitive else "send an action to"
    reason = f"This would {what} {request.origin}, and the agent may only read."
    return refusal("read-only", reason, *_opening(policy, task, request, nature.sensitive), rule="mode")


def _low_trust(policy: Policy, task: Task, request: Request, kinds: frozenset[str], weakest: Origin | None) -> Decision:
    origin = request.origin
    if weakest is None:
        reason = f"A page that hides its origin asked for an action on {origin}."
        return refusal("low-trust", reason, "No policy allows this; act from the site's own pages.", rule="trust.low")
    who = str(origin) if weakest == origin else f"{weakest}, the page that asked for this action,"
    if task.distrusts(weakest):
        remedy = f"Review what the task read, then run: plainview task clear {task.id}"
        return refusal("low-trust", f"{who} served a prompt injection, so it may only be read.", remedy, rule="taint")
    if policy.trust.level(weakest) is Level.UNTRUSTED:
        remedy = "Move it from the policy's trust.untrusted list to trust.medium."
        return refusal("low-trust", f"{who} is untrusted, so it may only be read.", remedy, rule="trust.untrusted")
    reason = f"{who} has low trust, so it may only be read."
    return refusal("low-trust", reason, *_opening(policy, task, request, kinds), rule="trust.low")
