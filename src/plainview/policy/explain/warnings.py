"""What is valid in a policy, and yet is probably not what its owner meant."""

from collections.abc import Iterator

from plainview.policy.config.path_rules import PathRule
from plainview.policy.config.schema import Policy
from plainview.policy.model_calls import brokered_models
from plainview.policy.urls.patterns import OriginPattern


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
        is_allowed = policy.allowed_origins.match(pattern.sample) or policy.allowed_paths.covers(pattern.sample)
        if pattern.reach != "public" and not is_allowed:
            yield f"{pattern.text} is trusted but not allowed, and trust allows no visit"
    for rule in map(PathRule.parse, policy.actions.reads):
        if rule.segments == ("*",) and not (rule.method or rule.parameters):
            yield f"actions.reads: {rule.text} lets every POST to that origin pass as a read"
    for model in policy.model_apis:
        if model.key_env and not model.keys and model not in brokered_models(policy):
            yield f"{' or '.join(model.key_env)} is not set here; a proxy without it refuses calls to that model"
