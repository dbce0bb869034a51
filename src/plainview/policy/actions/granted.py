"""What a policy's grants cover, and the grant that a lasting answer to a held action makes."""

import re
from collections.abc import Iterable, Sequence

from plainview.policy.actions.classify import ParsedRequest
from plainview.policy.actions.recipients import ADDRESSED_KINDS, recipients_in
from plainview.policy.config.grants import Grant
from plainview.policy.config.schema import Policy
from plainview.policy.origins import Origin
from plainview.policy.parse.git_push import Push, read_push
from plainview.policy.request import Request
from plainview.policy.urls.paths import certain_segments

# More than a person would read in a question.
MAX_RECIPIENTS = 20
MAX_RECIPIENT_CHARACTERS = 200
_ID = re.compile(r"(?!v\d+$).*\d.*|[a-fA-F-]{4,}|(?=.*[a-z][A-Z].*[a-z][A-Z])[\w-]{8,}")


def shown_values(policy: Policy, origin: Origin) -> set[str]:
    """The recipients and traced values that an owner has approved for good on this origin, in lower case."""
    return {value for grant in policy.grants_on(origin) for value in grant.recipients}


def grants_for(policy: Policy, request: Request, kinds: frozenset[str]) -> list[Grant]:
    """The grants that together cover an action of these kinds, or none."""
    grants = policy.grants_on(request.origin)
    push = _plain_push(request) if any(grant.refs for grant in grants) else None
    if push and (covering := _grants_for_push(grants, push, kinds)):
        return covering
    grants = [grant for grant in grants if not grant.refs]
    sockets = [g for g in grants if request.is_message and any(g.socket_rules.at(request.origin, request.path))]
    if not kinds:
        return sockets + [grant for grant in grants if grant.act]
    by_kind = {kind: sockets + [grant for grant in grants if kind in grant.kinds] for kind in kinds}
    if not all(by_kind.values()):
        return []
    recipients = recipients_in(request, kinds)
    for kind in kinds & ADDRESSED_KINDS:
        if recipients is None or not recipients.issubset(value for g in by_kind[kind] for value in g.recipients):
            return []
    return [grant for covering in by_kind.values() for grant in covering]


def _plain_push(request: Request) -> Push | None:
    """One whose refs say all that it does. An option can have a host merge a branch or publish a repository."""
    push = read_push(request)
    if not push or not push.updates or push.options or not ParsedRequest(request).is_plain_push:
        return None
    # Options come before the pack, so where we saw no pack they could lie past what was read.
    return push if push.pack_at is not None or all(each.change == "delete" for each in push.updates) else None


def _grants_for_push(grants: Sequence[Grant], push: Push, kinds: frozenset[str]) -> list[Grant]:
    covering = []
    for update in push.updates:
        needed = kinds - {"unreadable"} - (set() if update.change == "delete" else {"deletion"})
        covering.append(next((g for g in grants if needed <= set(g.kinds) and g.covers_ref(push, update.ref)), None))
    return list(filter(None, covering)) if all(covering) else []


def push_grant(request: Request, kinds: frozenset[str]) -> Grant | None:
    """For this push's refs in its repository, if a question could show them."""
    push = _plain_push(request)
    if not push or len(push.updates) > MAX_RECIPIENTS or not re.fullmatch(r"[\w./~@+-]+", push.repository):
        return None
    refs, also = tuple(update.ref for update in push.updates), tuple(sorted(kinds - {"unreadable"}))
    grant = Grant(origin=str(request.origin), kinds=also, refs=refs, repositories=(push.repository,))
    return None if any(map(_is_unfit_to_show, refs)) else grant


def grant_covering(
    request: Request, kinds: frozenset[str], traced: Iterable[str] = (), *, unlimited: bool = False
) -> Grant | None:
    """The narrowest grant for actions like this one. None if a question could not show whom it would cover."""
    if read_push(request):
        grant = push_grant(request, kinds)
        return grant and grant.model_copy(update={"unlimited": unlimited})
    named = recipients_in(request, kinds)
    recipients = sorted({*(named or ()), *(value.casefold() for value in traced)})
    if named is None or len(recipients) > MAX_RECIPIENTS or any(map(_is_unfit_to_show, recipients)):
        return None
    segments = certain_segments(request.path) if request.is_message else None
    keys: dict[str, object] = {"origin": str(request.origin), "recipients": recipients, "unlimited": unlimited}
    if segments is not None and all(re.fullmatch(r"[\w.~@:=+-]+", segment) for segment in segments):
        return Grant.model_validate(keys | {"sockets": "/" + "/".join(_without_ids(segments))})
    return Grant.model_validate(keys | {"act": not kinds, "kinds": sorted(kinds)})


def includes(wider: Grant, other: Grant) -> bool:
    """Whether the first leaves nothing to ask about the second, origins aside."""
    lists = ("kinds", "recipients", "sockets", "refs", "repositories")
    if wider.refs and not other.refs:
        return False
    is_within = all(set(getattr(other, name)).issubset(getattr(wider, name)) for name in lists)
    return is_within and other.act <= wider.act and other.unlimited <= wider.unlimited


def _is_unfit_to_show(value: str) -> bool:
    return len(value) > MAX_RECIPIENT_CHARACTERS or not value.isprintable()


def _without_ids(segments: Sequence[str]) -> list[str]:
    """SockJS has a number and then a random word before its last segment."""
    is_sockjs = len(segments) > 2 and segments[-1] == "websocket" and segments[-3].isdecimal()
    return [
        "*" if _ID.fullmatch(segment) or (is_sockjs and at == len(segments) - 2) else segment
        for at, segment in enumerate(segments)
    ]
