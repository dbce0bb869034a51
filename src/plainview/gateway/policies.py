"""A task's own policy."""

from plainview.errors import PlainviewError
from plainview.policy import Policy
from plainview.policy.loading import parse_policy

# These concern every task, or name files and variables that a caller of the admin API has no business reading.
_GATEWAYS_OWN = ("credentials", "notify", "audit", "limits")


def own_policy(text: str, base: Policy) -> Policy:
    """It takes the place of the gateway's, but for what only that may set. Raises PlainviewError."""
    policy = parse_policy(text.removeprefix("\ufeff"))
    taken = [name for name in _GATEWAYS_OWN if name in policy.model_fields_set]
    if taken or policy.content.classifier:
        raise PlainviewError(f"policy: {taken[0] if taken else 'content.classifier'} is for the gateway's own file")
    keys = policy.model_dump(exclude_unset=True) | base.model_dump(exclude_unset=True, include=set(_GATEWAYS_OWN))
    keys.setdefault("content", {})["classifier"] = base.content.classifier
    return Policy.model_validate(keys)
