"""The order of the checks on a request. The first refusal wins."""

from plainview.policy.decision import Decision, refusal
from plainview.policy.request import Request
from plainview.policy.schema import Policy

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")


def decide(policy: Policy, request: Request) -> Decision:
    decision = check_origin(policy, request)
    if not decision.allowed or _is_read(request):
        return decision
    reason = f"This would send an action to {request.origin}, and the agent may only read."
    return refusal("read-only", reason, rule="mode")


def check_origin(policy: Policy, request: Request) -> Decision:
    origin = request.origin
    if pattern := policy.allowed_origins.match(origin):
        return Decision("allow", rule=f"allow: {pattern.text}", reach=pattern.reach)
    is_subresource = request.label == "subresource" and _is_read(request)
    pattern = policy.subresource_origins.match(origin)
    if pattern and is_subresource:
        return Decision("allow", rule=f"subresources: {pattern.text}", reach=pattern.reach)
    reason = f"{origin} is allowed only for what pages load." if pattern else f"{origin} is not an allowed origin."
    key = "subresources" if is_subresource else "allow"
    remedy = f"Start plainview with --allow {origin}, or add it to the policy:"
    return refusal("not-allowed", reason, remedy, f'{key} = ["{origin}"]', rule="allow")


def _is_read(request: Request) -> bool:
    methods = {request.method, *(request.headers[n].upper() for n in _OVERRIDE_HEADERS if n in request.headers)}
    return methods <= READ_METHODS and not request.is_message
