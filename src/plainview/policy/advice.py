"""What is valid in a policy, and yet is probably not what its owner meant."""

from collections.abc import Iterator

from plainview.policy.origins import DEFAULT_PORTS, Origin
from plainview.policy.path_rules import PathRule
from plainview.policy.patterns import OriginPattern
from plainview.policy.schema import Policy


def warnings_for(policy: Policy) -> Iterator[str]:
    trusted = [OriginPattern.parse(text) for text in (*policy.trust.high, *policy.trust.medium)]
    if policy.observe:
        yield "observe is on, so what should be refused is let through"
    if not (policy.allow or any(preset.allow for preset in policy.chosen_presets)):
        yield "allow is empty, so the agent can visit only what --allow or its task names"
    if policy.mode == "action" and not trusted:
        yield "no origin has medium or high trust, so every action is refused despite the mode"
    if policy.actions.waive and not policy.trust.high:
        yield "actions.waive applies to high-trust origins, and there are none"
    if any(pattern.reach == "public" for pattern in trusted):
        yield "* is trusted, so any site may take actions and ask for them"
    for pattern in trusted:
        if pattern.reach != "public" and not policy.allowed_origins.match(_sample(pattern)):
            yield f"{pattern.text} is trusted but not allowed, and trust allows no visit"
    for rule in map(PathRule.parse, policy.actions.reads):
        if rule.segments == ("*",) and not (rule.method or rule.parameters):
            yield f"actions.reads: {rule.text} lets every POST to that origin pass as a read"
    for model in policy.model_apis:
        if model.key_env and not model.keys:
            yield f"{' or '.join(model.key_env)} is not set here; a proxy without it refuses calls to that model"


def _sample(pattern: OriginPattern) -> Origin:
    scheme = pattern.scheme or "https"
    host = f"any.{pattern.host}" if pattern.reach == "subdomains" else pattern.host
    return Origin(scheme, host, pattern.port if isinstance(pattern.port, int) else DEFAULT_PORTS[scheme])
