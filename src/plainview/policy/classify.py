"""Whether a request reads or acts, and what makes an action sensitive."""

import re
from dataclasses import dataclass
from typing import Literal

from plainview.policy import chatter, graphql
from plainview.policy.action_rules import Actions
from plainview.policy.body import Field, read_body, read_query
from plainview.policy.downloads import is_download
from plainview.policy.path_rules import MESSAGE
from plainview.policy.request import Request

__all__ = ["READ_METHODS", "Nature", "classify", "is_download"]

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
PATH_HEADERS = ("x-original-url", "x-rewrite-url")
OPERATION_HEADERS = ("soapaction", "x-amz-target")
# PHP reads a dot or a space in a name as an underscore.
_OVERRIDE_FIELD = re.compile(
    r"(?:[_. ]_?method_{0,2}|[_$.]?http_?method|x[-_](?:http[-_])?method(?:[-_]override)?)(?:\[\d*\])?", re.IGNORECASE
)
_METHOD = re.compile("[A-Z-]{1,20}")
_MAX_PATH = 8192


@dataclass(frozen=True, slots=True)
class Nature:
    """`method` is the one that the origin will act on, overrides applied."""

    kind: Literal["read", "action", "beacon", "heartbeat"]
    method: str
    sensitive: frozenset[str] = frozenset()
    rule: str = ""


_READS = {method: Nature("read", method, rule=f"the method {method}") for method in READ_METHODS}


class Reading:
    """All that an origin could make of a request."""

    def __init__(self, request: Request) -> None:
        headers = request.headers
        self.request = request
        self.query, self.body = read_query(request.query), read_body(request)
        self.fields: list[Field] = self.query.fields + self.body.fields
        self.paths = [request.path, *(headers[name].partition("?")[0] for name in PATH_HEADERS if name in headers)]
        overrides = [word for name in OVERRIDE_HEADERS if name in headers for word in headers[name].split(",")]
        overrides += [value for name, value in self.fields if _OVERRIDE_FIELD.fullmatch(name)]
        self.sent = MESSAGE if request.is_message else request.method.upper()
        self.methods = {self.sent, *filter(None, (word.strip().upper() for word in overrides))}
        texts = graphql.texts_in(self.fields)
        self.documents = [(text, graphql.parse(text)) for text in texts]
        self.unreadable = bool(self.query.unreadable or self.body.unreadable)
        if any(len(path) > _MAX_PATH for path in self.paths):
            self.paths, self.unreadable = [path[:_MAX_PATH] for path in self.paths], True

    @property
    def method(self) -> str:
        acting = self.methods - READ_METHODS - {MESSAGE}
        method = min(acting, key=lambda name: (name != "DELETE", name == "POST", name), default=self.request.method)
        return method if _METHOD.fullmatch(method) else "UNKNOWN"

    @property
    def mutations(self) -> list[graphql.Document]:
        return [document for _, document in self.documents if document and document.mutates]

    @property
    def hides_mutation(self) -> bool:
        """A text that we can't lex may be one that the origin can."""
        return any(not document and "mutation" in text and "{" in text for text, document in self.documents)


def classify(rules: Actions, request: Request) -> Nature:
    """Rules that tighten come first, so that no loosening rule can undo one."""
    if chatter.is_heartbeat(request):
        return Nature("heartbeat", request.method, rule="a heartbeat")
    if _is_bare_read(request) and not rules.write_rules.covers(request.origin):
        return _READS[request.method]
    reading = Reading(request)
    if named := list(rules.write_rules.matching(request.origin, reading.paths, reading.methods, reading.fields)):
        kinds = {kind for rule in named for kind in rules.kinds_by_rule.get(rule.text, ())}
        key = (
            f"sensitive.{rules.kinds_by_rule[named[0].text][0]}.urls" if named[0].text not in rules.writes else "writes"
        )
        return _action(rules, reading, f"actions.{key}: {named[0].text}", kinds)
    if reading.mutations or reading.hides_mutation:
        return _action(rules, reading, "a GraphQL mutation")
    if reading.methods <= READ_METHODS and not reading.unreadable:
        return Nature("read", request.method, rule=f"the method {request.method}")
    if reading.methods - READ_METHODS - {reading.sent}:
        return _action(rules, reading, "a method override")
    if len(reading.paths) == 1 and (rule := _why_read(rules, reading)):
        return Nature("read", request.method, rule=rule)
    action = _action(rules, reading, "a WebSocket message" if request.is_message else f"the method {reading.method}")
    if rule := _why_beacon(rules, reading, action):
        return Nature("beacon", request.method, rule=rule)
    return action


def _is_bare_read(request: Request) -> bool:
    """Most requests have no place for an override or an operation."""
    if request.method not in _READS or request.is_message or request.body or "?" in request.target:
        return False
    return len(request.target) <= _MAX_PATH and request.headers.keys().isdisjoint(OVERRIDE_HEADERS + PATH_HEADERS)


def _why_read(rules: Actions, reading: Reading) -> str:
    request, query, body = reading.request, reading.query.fields, reading.body
    if reading.sent == "POST" and chatter.is_git_fetch(request):
        return "a git fetch"
    rule = rules.read_rules.match(request.origin, request.path, reading.sent, query, body.fields)
    # A body that we can't read could hold an override, unless it is of a type that origins don't search for one.
    could_override = reading.unreadable and (reading.query.unreadable or re.search("form|json|^$", body.media_type))
    if rule and not (could_override or (reading.unreadable and rule.parameters)):
        return f"actions.reads: {rule.text}"
    if reading.sent in ("POST", MESSAGE) and not reading.unreadable and _is_graphql(rules, request):
        if request.is_message:  # The handshake's query is no part of the operation.
            query = []
        if graphql.only_queries(query, body, request.is_message):
            return "a GraphQL query"
    return ""


def _why_beacon(rules: Actions, reading: Reading, action: Nature) -> str:
    request = reading.request
    query, body = reading.query.fields, reading.body.fields
    if rule := rules.beacon_rules.match(request.origin, request.path, reading.sent, query, body):
        return f"actions.beacons: {rule.text}"
    if reading.sent != "POST":
        return ""
    if chatter.is_report(request):
        return "a ping or a browser's report"
    return "a tracking beacon" if action.sensitive <= {"unreadable"} and chatter.is_tracking(request) else ""


def _is_graphql(rules: Actions, request: Request) -> bool:
    return graphql.is_endpoint(request.path) or any(rules.graphql_rules.at(request.origin, request.path))


def _action(rules: Actions, reading: Reading, rule: str, named_kinds: set[str] | None = None) -> Nature:
    request, mutations = reading.request, reading.mutations
    operations = [request.headers[name] for name in OPERATION_HEADERS if name in request.headers]
    operations += [call for mutation in mutations for call in mutation.calls]
    fields = reading.fields + [argument for mutation in mutations for argument in mutation.arguments]
    kinds = rules.finder.find(reading.methods, reading.paths, fields, operations) | (named_kinds or set())
    is_ambiguous = len(reading.methods - READ_METHODS - {"POST", MESSAGE}) > 1 or len(reading.paths) > 1
    if reading.unreadable or is_ambiguous or reading.hides_mutation or _runs_unseen_operation(rules, reading):
        kinds.add("unreadable")
    return Nature("action", reading.method, frozenset(kinds), rule)


def _runs_unseen_operation(rules: Actions, reading: Reading) -> bool:
    """A persisted GraphQL operation could be any mutation, whatever text comes with it."""
    request = reading.request
    if not ("graphql" in request.path.lower() or _is_graphql(rules, request)):
        return False
    return graphql.names_stored_operation(
        [pair for pair in reading.fields if pair[0] != "id" or not request.is_message]
    )
