"""A decision, with the steps that led to it."""

from typing import Any

from plainview.policy.actions.classify import classify
from plainview.policy.actions.table import trust_of
from plainview.policy.config.schema import Policy
from plainview.policy.decide import decide, in_context
from plainview.policy.explain.remedy import remedy_of
from plainview.policy.leaks.memory import NO_MEMORY, Memory
from plainview.policy.model_calls import decide_model_call, is_key_for, model_for
from plainview.policy.model_calls.shapes import read_call, remote_use
from plainview.policy.request import Request
from plainview.policy.task import Task


def explain(
    policy: Policy, task: Task, request: Request, now: float, memory: Memory = NO_MEMORY, file: str = ""
) -> dict[str, Any]:
    """`rule` is the deciding rule, and `because` the one that made the request a read or an action."""
    facts: dict[str, Any] = {"method": request.method, "url": request.url, "label": request.label}
    if model := model_for(policy, request):
        is_brokered = any(is_key_for(credential, task, request) for credential in policy.credentials)
        use = remote_use(request.path, read_call(request))
        decision = decide_model_call(policy, task, request, model, use, is_brokered=is_brokered)
        facts |= {"nature": "model call", "because": "an inference endpoint", "kinds": []}
    else:
        decision = decide(policy, task, request, now, memory)
        nature = in_context(policy, task, request, classify(policy.actions, request), memory, now)
        facts |= {"nature": nature.kind, "because": nature.rule, "kinds": sorted(nature.sensitive)}
    facts["trust"] = str(trust_of(policy, task, request, now))
    names = ("verdict", "code", "rule", "reason", "policy_line", "spends")
    return facts | {name: getattr(decision, name) for name in names} | {"remedy": remedy_of(decision, task, file)}
