"""A decision, with the steps that led to it."""

from typing import Any

from plainview.policy.actions import trust_of
from plainview.policy.classify import classify
from plainview.policy.decide import decide
from plainview.policy.memory import NO_MEMORY, Memory
from plainview.policy.model_calls import decide_model_call, find_remote_use, model_for
from plainview.policy.request import Request
from plainview.policy.schema import Policy
from plainview.policy.task import Task


def explain(policy: Policy, task: Task, request: Request, now: float, memory: Memory = NO_MEMORY) -> dict[str, Any]:
    """`rule` is the deciding rule, and `because` the one that made the request a read or an action."""
    facts: dict[str, Any] = {"method": request.method, "url": request.url, "label": request.label}
    if model := model_for(policy, request):
        decision = decide_model_call(policy, task, request, model, find_remote_use(request) if request.body else "")
        facts |= {"nature": "model call", "because": "an inference endpoint", "kinds": []}
    else:
        decision, nature = decide(policy, task, request, now, memory), classify(policy.actions, request)
        facts |= {"nature": nature.kind, "because": nature.rule, "kinds": sorted(nature.sensitive)}
    facts["trust"] = str(trust_of(policy, task, request, now))
    names = ("verdict", "code", "rule", "reason", "remedy", "policy_line", "spends")
    return facts | {name: getattr(decision, name) for name in names}
