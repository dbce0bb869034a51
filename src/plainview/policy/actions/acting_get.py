"""GETs that act when they are signed in. Applications that delete or pay by link say so in the address."""

from plainview.policy.actions.classify import Classification
from plainview.policy.config.action_rules import Actions
from plainview.policy.parse.body import read_query
from plainview.policy.request import Request
from plainview.secrets.names import classes_of
from plainview.secrets.randomness import could_be_token


def acting_get(rules: Actions, request: Request) -> Classification | None:
    """What a GET or HEAD is if the task is signed in to its site. None if it is a read all the same."""
    fields = read_query(request.query).fields if "?" in request.target else []
    kinds = rules.finder.find_in_link(request.path, fields)
    has_token = request.label != "subresource" and any(
        "csrf" in classes_of(name) and could_be_token(value) for name, value in fields
    )
    if not (kinds or has_token) or rules.read_rules.match(request.origin, request.path, "GET", fields, []):
        return None
    rule = "a signed-in GET that names a sensitive act" if kinds else "a signed-in GET with a CSRF token"
    return Classification("action", request.method, frozenset(kinds), rule)
