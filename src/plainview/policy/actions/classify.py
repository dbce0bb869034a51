"""Whether a request reads or acts, and what makes an action sensitive."""

import re
from dataclasses import dataclass
from typing import Literal

from plainview.content.values import UnreadableError
from plainview.policy.config.action_rules import Actions
from plainview.policy.config.path_rules import MESSAGE
from plainview.policy.parse import beacons, graphql, mcp
from plainview.policy.parse.body import MAX_NAME, Field, is_ascii_compatible, plain_body, read_body, read_query
from plainview.policy.parse.downloads import is_download
from plainview.policy.parse.git_push import read_push
from plainview.policy.request import Request
from plainview.policy.tracing.values import Value, values_in
from plainview.secrets.encodings import readings
from plainview.secrets.phrases import words_of

__all__ = ["A_MESSAGE", "A_POST", "READ_METHODS", "Classification", "classify", "is_download"]

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
# The rules for actions that have no other sign of being one.
A_MESSAGE, A_POST = "a WebSocket message", "the method POST"
OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
PATH_HEADERS = ("x-original-url", "x-rewrite-url")
OPERATION_HEADERS = ("soapaction", "x-amz-target")
# PHP reads a dot or a space in a name as an underscore.
_OVERRIDE_FIELD = re.compile(
    r"(?:[_. ]_?method_{0,2}|[_$.]?http_?method|x[-_](?:http[-_])?method(?:[-_]override)?)(?:\[\d*\])?", re.IGNORECASE
)
_OVERRIDE_ANYWHERE = re.compile(rb"[_. +-]_?method|httpmethod", re.IGNORECASE)
_METHOD = re.compile("[A-Z-]{1,20}")
_MAX_PATH = 8192


@dataclass(frozen=True, slots=True)
class Classification:
    """`method` is the one that the origin will act on, overrides applied."""

    kind: Literal["read", "action", "beacon", "heartbeat"]
    method: str
    sensitive: frozenset[str] = frozenset()
    rule: str = ""
    # What an action carries that can be traced to a page.
    values: tuple[Value, ...] = ()


_READS = {method: Classification("read", method, rule=f"the method {method}") for method in READ_METHODS}


def paths_of(request: Request) -> list[str]:
    """Its own, and those that a header could put in its place."""
    headers = request.headers
    return [request.path, *(headers[name].partition("?")[0] for name in PATH_HEADERS if name in headers)]


class ParsedRequest:
    """All that an origin could make of a request."""

    def __init__(self, request: Request) -> None:
        headers = request.headers
        self.request = request
        self.query, self.body = read_query(request.query), read_body(request)
        self.fields: list[Field] = self.query.fields + self.body.fields
        self.paths, self.push = paths_of(request), read_push(request)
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
    def is_plain_push(self) -> bool:
        """Whether it can be nothing but a push."""
        return bool(self.push and self.push.repository) and len(self.paths) == 1 and self.methods == {"POST"}

    @property
    def mutations(self) -> list[graphql.Document]:
        return [document for _, document in self.documents if document and document.mutates]

    @property
    def values(self) -> tuple[Value, ...]:
        arguments = [argument for mutation in self.mutations for argument in mutation.arguments]
        path = [("(path)", segment) for segment in self.request.path.split("/")]
        return values_in([*self.fields, *arguments, *path])

    @property
    def hides_mutation(self) -> bool:
        """A text that we can't lex may be one that the origin can."""
        return any(not document and "mutation" in text and "{" in text for text, document in self.documents)


def classify(rules: Actions, request: Request) -> Classification:
    """Rules that tighten come first, so that no loosening rule can undo one."""
    if beacons.is_heartbeat(request):
        return Classification("heartbeat", request.method, rule="a heartbeat")
    if _is_bare_read(request) and not rules.write_rules.covers(request.origin):
        return _READS[request.method]
    reading = ParsedRequest(request)
    if named := list(rules.write_rules.matching(request.origin, reading.paths, reading.methods, reading.fields)):
        kinds = {kind for rule in named for kind in rules.kinds_by_rule.get(rule.text, ())}
        key = (
            f"sensitive.{rules.kinds_by_rule[named[0].text][0]}.urls" if named[0].text not in rules.writes else "writes"
        )
        return _action(rules, reading, f"actions.{key}: {named[0].text}", kinds)
    if reading.mutations or reading.hides_mutation:
        return _action(rules, reading, "a GraphQL mutation")
    if reading.methods <= READ_METHODS and not reading.unreadable:
        return Classification("read", request.method, rule=f"the method {request.method}")
    if reading.methods - READ_METHODS - {reading.sent}:
        return _action(rules, reading, "a method override")
    if reading.push and not (reading.is_plain_push and reading.push.is_probe):
        return _action(rules, reading, "a git push")
    if len(reading.paths) == 1 and (rule := _why_read(rules, reading)):
        return Classification("read", request.method, rule=rule)
    action = _action(rules, reading, A_MESSAGE if request.is_message else f"the method {reading.method}")
    if rule := _why_beacon(rules, reading, action):
        return Classification("beacon", request.method, rule=rule)
    return action


def _is_bare_read(request: Request) -> bool:
    """Most requests have no place for an override or an operation."""
    if request.method not in _READS or request.is_message or request.body or "?" in request.target:
        return False
    return len(request.target) <= _MAX_PATH and request.headers.keys().isdisjoint(OVERRIDE_HEADERS + PATH_HEADERS)


def _why_read(rules: Actions, reading: ParsedRequest) -> str:
    request, query, body = reading.request, reading.query.fields, reading.body
    if reading.sent == "POST" and beacons.is_git_fetch(request):
        return "a git fetch"
    if reading.push:
        return "an empty git push"
    rule = rules.read_rules.match(request.origin, request.path, reading.sent, query, body.fields)
    if rule and not (reading.unreadable and (rule.parameters or _could_override(reading))):
        return f"actions.reads: {rule.text}"
    if reading.sent in ("POST", MESSAGE) and not reading.unreadable and _is_graphql(rules, request):
        if request.is_message:  # The handshake's query is no part of the operation.
            query = []
        if graphql.only_queries(query, body, request.is_message):
            return "a GraphQL query"
    if reading.sent == "POST" and not reading.unreadable and _is_mcp_read(rules, reading):
        return "an MCP request that only reads"
    return ""


def _is_mcp_read(rules: Actions, reading: ParsedRequest) -> bool:
    """An origin that is no MCP server may ignore the body, so the address must have no sensitive sign."""
    request = reading.request
    listed = list(rules.mcp_rules.at(request.origin, request.path))
    tools = {value for rule in listed for name, value in rule.parameters if name == "tool"}
    if not ((listed or mcp.is_endpoint(request)) and mcp.only_reads(request, reading.body, tools)):
        return False
    return not rules.finder.find(reading.methods, [] if listed else reading.paths, reading.query.fields)


def _could_override(reading: ParsedRequest) -> bool:
    """Whether a body that we can't read could name another method, to an origin that searches its type for one."""
    request = reading.request
    if reading.query.unreadable:
        return True
    if request.is_message or not re.search("form|json|^$", reading.body.media_type):
        return False
    try:
        body = plain_body(request).replace(b"\0", b"")  # As UTF-16 has between its letters.
    except UnreadableError:
        return True
    return not is_ascii_compatible(request.headers.get("content-type", "")) or any(
        _OVERRIDE_ANYWHERE.search(text) for text, _ in readings(body)
    )


def _why_beacon(rules: Actions, reading: ParsedRequest, action: Classification) -> str:
    request = reading.request
    query, body = reading.query.fields, reading.body.fields
    if rule := rules.beacon_rules.match(request.origin, request.path, reading.sent, query, body):
        return f"actions.beacons: {rule.text}"
    if mcp.is_goodbye(request):
        return "the end of an MCP session"
    if reading.sent != "POST":
        return ""
    if beacons.is_report(request):
        return "a ping or a browser's report"
    return "a tracking beacon" if action.sensitive <= {"unreadable"} and beacons.is_tracking(request) else ""


def _is_graphql(rules: Actions, request: Request) -> bool:
    return graphql.is_endpoint(request.path) or any(rules.graphql_rules.at(request.origin, request.path))


def _action(rules: Actions, reading: ParsedRequest, rule: str, named_kinds: set[str] | None = None) -> Classification:
    request, mutations = reading.request, reading.mutations
    named_kinds = {*(named_kinds or ()), *(reading.push.kinds if reading.push else ())}
    if reading.push and reading.is_plain_push and not reading.push.unreadable:  # A repository's name is no sign.
        return Classification("action", "POST", frozenset(named_kinds), rule)
    operations = [request.headers[name] for name in OPERATION_HEADERS if name in request.headers]
    operations += [call for mutation in mutations for call in mutation.calls]
    for tool in mcp.tools_called(request, reading.fields):
        operations.append("/".join(words_of(tool[:MAX_NAME])))  # However many its words, it is no title.
        named_kinds.update(mcp.kinds_in_name(tool[:MAX_NAME]))
    fields = reading.fields + [argument for mutation in mutations for argument in mutation.arguments]
    kinds = rules.finder.find(reading.methods, reading.paths, fields, operations) | named_kinds
    is_ambiguous = len(reading.methods - READ_METHODS - {"POST", MESSAGE}) > 1 or len(reading.paths) > 1
    if reading.unreadable or is_ambiguous or reading.hides_mutation or _runs_unseen_operation(rules, reading):
        kinds.add("unreadable")
    return Classification("action", reading.method, frozenset(kinds), rule, reading.values)


def _runs_unseen_operation(rules: Actions, reading: ParsedRequest) -> bool:
    """A persisted GraphQL operation could be any mutation, whatever text comes with it."""
    request = reading.request
    if not ("graphql" in request.path.lower() or _is_graphql(rules, request)):
        return False
    return graphql.names_stored_operation(
        [pair for pair in reading.fields if pair[0] != "id" or not request.is_message]
    )
