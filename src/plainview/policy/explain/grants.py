"""A grant, in words for the person who is about to give it."""

from plainview.policy.actions.recipients import ADDRESSED_KINDS
from plainview.policy.config.grants import Grant


def grant_in_words(grant: Grant) -> str:
    """Completes "The agent may ...". Recipients come from the request, so this must be shown as text."""
    deeds = ["take ordinary actions"] if grant.act else []
    if grant.refs:
        deeds.append(f"push to {' or '.join(grant.refs)} in {' or '.join(grant.repositories) or 'no repository'}")
        deeds += ["delete those refs" if kind == "deletion" else f"do so as a {kind}" for kind in grant.kinds]
    elif grant.kinds:
        deeds.append(f"take actions of the kind {' or '.join(grant.kinds)}")
    if grant.sockets:
        deeds.append(f"send any message over the WebSocket {' or '.join(grant.sockets)}")
    words = f"{' and '.join(deeds)} on {grant.origin}" if deeds else f"visit {grant.origin} and type there"
    if grant.unlimited:
        words += ", with no budget"
    names = ", ".join(grant.recipients)
    if ADDRESSED_KINDS.intersection(grant.kinds) or grant.sockets:
        words += f", naming no recipient or payee but {names}" if names else ", naming no recipient or payee"
    elif names:
        words += f", and send it {names}"
    return words
