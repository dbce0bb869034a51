"""A task's own policy, which may narrow the gateway's and never widen it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

from pydantic import BaseModel

from plainview.errors import PlainviewError
from plainview.policy.config.loading import parse_policy
from plainview.policy.config.places import AllowedPaths, split_place
from plainview.policy.config.schema import Policy
from plainview.policy.config.trust import Level, Trust
from plainview.policy.origins import DEFAULT_PORTS, Origin
from plainview.policy.urls.patterns import OriginList, OriginPattern

# Given what the task wants and what the gateway has, the most that the task may have.
type _Limit = Callable[[Any, Any], Any]

# These concern every task, or name files and variables that a caller of the admin API has no business reading.
_GATEWAYS_OWN = ("credentials", "notify", "audit", "limits", "network", "content.classifier")
# Only a wildcard matches these.
_ANY_LABEL, _ANY_PORT = "\0", -1


def _strictest_of(*scale: object) -> _Limit:
    return lambda wanted, given: min(wanted, given, key=scale.index)


def _among(wanted: Sequence[object], given: Sequence[object]) -> tuple[object, ...]:
    return tuple(item for item in wanted if item in given)


def _shares_among(wanted: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    return {site: _among(origins, given[site]) for site, origins in wanted.items() if site in given}


def _both(wanted: Any, given: Any) -> Any:
    """For what only tightens."""
    if isinstance(wanted, dict):
        return given | {name: _both(value, given[name]) if name in given else value for name, value in wanted.items()}
    return tuple(dict.fromkeys([*given, *wanted])) if isinstance(wanted, tuple) else given or wanted


_SMALLER = (
    *("observe", "sensitive_data_access", "actions.budget", "actions.approval_timeout", "actions.type_in_search"),
    *("open_web.follow_links", "open_web.compose", "open_web.browser_only"),
    *("content.service_workers", "content.timeout"),
)
_SUBSET = (
    *("presets", "models", "actions.waive", "actions.reads", "actions.graphql", "actions.mcp"),
    *("secrets.accept_keys", "secrets.public_cookies"),
)
# A key that is not here keeps the gateway's value.
_LIMITS: dict[str, _Limit] = {
    "mode": _strictest_of("read-only", "action"),
    "content.on_injection": _strictest_of("block", "redact", "annotate"),
    "secrets.share": _shares_among,
    **dict.fromkeys(_SMALLER, min),
    **dict.fromkeys(("content.withhold", "content.detect", "content.images"), max),
    **dict.fromkeys(_SUBSET, _among),
    **dict.fromkeys(("deny", "actions.writes", "actions.beacons", "actions.sensitive"), _both),
}


def own_policy(text: str, base: Policy) -> Policy:
    """Cut down to `base`, which may have been reloaded since the task was created. Raises PlainviewError."""
    return _within(text, base)[0]


def checked_own_policy(text: str, base: Policy) -> Policy:
    """Raises PlainviewError, also if the text asks for more than `base` gives."""
    policy, excess = _within(text, base)
    if excess:
        fault = "is for the gateway's own file" if excess[0] in _GATEWAYS_OWN else "goes beyond the gateway's policy"
        raise PlainviewError(f"policy: {excess[0]} {fault}")
    return policy


def _within(text: str, base: Policy) -> tuple[Policy, list[str]]:
    wanted = parse_policy(text.removeprefix("\ufeff"))
    excess: list[str] = []
    allowed = tuple(text for text in wanted.allow if _is_allowed(text, base))
    limits = _LIMITS | {
        "allow": lambda *_: allowed,
        "grants": lambda grants, given: tuple(g for g in _among(grants, given) if _opens_no_more(g, allowed, base)),
        "subresources": lambda patterns, _: _covered(patterns, base.allowed_origins, base.subresource_origins),
    }

    def table(ours: BaseModel, theirs: BaseModel, prefix: str) -> dict[str, Any]:
        keys: dict[str, Any] = {}
        asked, given = ours.model_dump(), theirs.model_dump()
        for name in asked:
            key, limit = prefix + name, limits.get(prefix + name)
            if key == "trust":
                keys[name] = _trust_within(wanted.trust, base.trust, excess)
            elif isinstance(getattr(ours, name), BaseModel) and key not in _GATEWAYS_OWN:
                keys[name] = table(getattr(ours, name), getattr(theirs, name), f"{key}.")
            else:
                keys[name] = limit(asked[name], given[name]) if limit else getattr(theirs, name)
                is_cut = limit is not _both and (keys[name] if limit else given[name]) != asked[name]
                if name in ours.model_fields_set and (is_cut or key in _GATEWAYS_OWN):
                    excess.append(key)
        return keys

    return Policy.model_validate(table(wanted, base, "")), excess


def _samples(pattern: OriginPattern, others: Sequence[OriginPattern] = ()) -> Iterator[Origin]:
    """One origin for each part into which `others` could divide what the pattern matches."""
    every = [pattern, *others]
    hosts = {each.host if each.reach == "host" else f"{_ANY_LABEL}.{each.host}" for each in every}
    ports = {_ANY_PORT, *DEFAULT_PORTS.values(), *(each.port for each in every if isinstance(each.port, int))}
    under = [host for host in hosts if host.endswith(pattern.host)]
    return filter(pattern.matches, (Origin(*parts) for parts in product(DEFAULT_PORTS, under, ports)))


def _covered(patterns: Sequence[str], *lists: OriginList) -> tuple[str, ...]:
    def is_covered(text: str) -> bool:
        return all(any(each.match(origin) for each in lists) for origin in _samples(OriginPattern.parse(text)))

    return tuple(filter(is_covered, patterns))


def _is_allowed(place: str, base: Policy) -> bool:
    pattern, path = split_place(place)
    origins = _samples(OriginPattern.parse(pattern))
    return all(base.allowed_origins.match(origin) or base.allowed_paths.match(origin, path) for origin in origins)


def _opens_no_more(grant: Any, allowed: Sequence[str], base: Policy) -> bool:
    """A grant opens its whole origin, unless `allow` has paths there."""
    origin = grant["origin"]
    return _is_allowed(origin, base) or AllowedPaths(allowed).covers(OriginPattern.parse(origin).sample)


def _trust_within(wanted: Trust, given: Trust, excess: list[str]) -> Trust:
    """The gateway's two lower tiers always apply. A pattern that would raise any origin above its tier there goes."""
    lower = {"low": given.low, "untrusted": given.untrusted}
    others = [OriginPattern.parse(text) for level in Level for text in getattr(given, str(level))]

    def raises(text: str, tier: str) -> bool:
        alone = Trust(**_both({tier: (text,)}, lower))
        return any(alone.level(origin) > given.level(origin) for origin in _samples(OriginPattern.parse(text), others))

    kept = {"untrusted": wanted.untrusted}
    for tier in ("high", "medium", "low"):
        kept[tier] = tuple(text for text in getattr(wanted, tier) if not raises(text, tier))
        if kept[tier] != getattr(wanted, tier):
            excess.append(f"trust.{tier}")
    return Trust(**_both(kept, lower))
