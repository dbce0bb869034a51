"""Tells GraphQL queries from mutations, by lexing, so that no comment or string can disguise one as the other."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

from plainview.policy.parse.body import FORM, Body, Field, JsonObject, members_of
from plainview.policy.urls.paths import certain_segments

MAX_TOKENS = 20_000

_TOKEN = re.compile(
    r'[\s,\ufeff]*+(?:#[^\n]*+|("""(?:\\"""|(?!""").)*+"""|"(?:[^"\\\n]|\\.)*+"|\w++|\.\.\.|.)|$)', re.S
)
# Lexers differ on whether these end a comment.
_DOUBTFUL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x85\u2028\u2029]|\r(?!\n)")
_ENDPOINT = re.compile(r"/(?:graphql|gql)(?:\.json|\.php|/v\d+|/query|/ws|/subscriptions|/batch)?$")
_DEFINITIONS = frozenset({"{", "query", "subscription", "fragment", "mutation"})
_CLOSERS = {"{": "}", "(": ")", "[": "]"}
_STANDARD_KEYS = frozenset({"query", "variables", "operationName", "extensions"})
_QUERY_FIELD = re.compile(r"(?:^|\.)query(?:\[\d*\])?$", re.IGNORECASE)
_STORED_FIELD = re.compile(r"(?:sha256hash|doc_?id|document_?id|query_?id|query_?hash|^id)$", re.IGNORECASE)
_CONTROL_MESSAGES = ("connection_init", "connection_terminate", "complete", "stop")


@dataclass(slots=True)
class Document:
    """`calls` and `arguments` say what a mutation does."""

    mutates: bool = False
    calls: list[str] = field(default_factory=list)
    arguments: list[Field] = field(default_factory=list)


def is_endpoint(path: str) -> bool:
    return bool(_ENDPOINT.search(path.removesuffix("/"))) and certain_segments(path) is not None


def parse(text: str) -> Document | None:
    """None unless the text is a run of balanced GraphQL definitions."""
    tokens = [] if "{" not in text or _DOUBTFUL.search(text) else _tokens(text)
    document, at_start = Document(), True
    closers: list[str] = []
    for token in tokens:
        if at_start and token not in _DEFINITIONS:
            return None
        document.mutates |= token == "mutation" and not closers
        if token in _CLOSERS:
            closers.append(_CLOSERS[token])
        elif token in ("}", ")", "]") and (not closers or closers.pop() != token):
            return None
        at_start = token == "}" and not closers
    if not (tokens and at_start):
        return None
    if document.mutates:
        _collect(document, tokens)
    return document


def _tokens(text: str) -> list[str]:
    tokens = []
    for count, match in enumerate(_TOKEN.finditer(text)):
        token = match[1]
        unclosed = token == '"' or (token == '""' and text.startswith('"', match.end()))
        if unclosed or count > MAX_TOKENS:
            return []
        if token:
            tokens.append(token)
    return tokens


def _collect(document: Document, tokens: list[str]) -> None:
    """Deeper names without arguments only select what is returned, unless a fragment lifts them to the top."""
    braces = parentheses = 0
    lifted = False
    nested: list[str] = []
    for token, following, value in zip(tokens, [*tokens[1:], ""], [*tokens[2:], "", ""], strict=False):
        braces += (token == "{") - (token == "}")
        parentheses += (token == "(") - (token == ")")
        lifted |= token == "..." and braces == 1
        if parentheses and braces and following == ":" and value != "$":
            document.arguments.append((token, value.strip('"')))
        elif not parentheses and token.isidentifier():
            (document.calls if braces <= 1 or following == "(" else nested).append(token)
    document.calls += nested if lifted else ()


def texts_in(fields: list[Field]) -> list[str]:
    """Whatever an origin could take for a GraphQL document."""
    return [value for name, value in fields if _QUERY_FIELD.search(name)]


def names_stored_operation(fields: list[Field]) -> bool:
    return any(_STORED_FIELD.search(name) for name, _ in fields if "variables" not in name)


def only_queries(query: list[Field], body: Body, is_message: bool) -> bool:
    """Whether this is a standard GraphQL request in which every operation is a query or a subscription."""
    if body.unreadable:
        return False
    if is_message:
        return _is_reading_message(members_of(body.json))
    if body.media_type in ("application/graphql", FORM) and body.json is None:
        # A form's variables have been spread into fields of their own.
        operations = [JsonObject(pair for pair in body.fields if not pair[0].startswith("variables."))]
    elif "json" in body.media_type:
        operations = body.json if type(body.json) is list else [body.json]
    else:
        return False
    if not (operations and all(map(_is_query, operations))):
        return False
    # Clients repeat the operation's name in the URL, for logs. Anything else there might choose another operation.
    names = {str(dict(operation).get("operationName")) for operation in operations}
    return all(
        name == "operationName"
        or name.startswith("variables.")
        or (name.lower() in ("op", "opname", "operation") and value in names)
        or (not value and name in names)
        for name, value in query
    )


def _is_query(operation: Any) -> bool:
    members = members_of(operation)
    text = members.get("query")
    if not (isinstance(text, str) and members.keys() <= _STANDARD_KEYS):
        return False
    if extensions := members.get("extensions"):
        # An origin may run the stored operation and ignore the text, so the two must be the same.
        known = members_of(extensions)
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        if not known or not known.keys() <= {"persistedQuery", "clientLibrary"}:
            return False
        if "persistedQuery" in known and members_of(known["persistedQuery"]).get("sha256Hash") != digest:
            return False
    document = parse(text)
    return document is not None and not document.mutates


def _is_reading_message(message: dict[str, Any]) -> bool:
    if not message.keys() <= {"type", "id", "payload"}:
        return False
    if message.get("type") in ("subscribe", "start"):
        return _is_query(message.get("payload"))
    return message.get("type") in _CONTROL_MESSAGES
