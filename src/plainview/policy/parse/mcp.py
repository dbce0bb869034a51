"""Requests to a remote MCP server, where the JSON-RPC method and the tool's name say what a POST does."""

import re
from collections.abc import Collection, Sequence

from plainview.policy.parse.body import Body, Field, members_of
from plainview.policy.request import Request
from plainview.policy.urls.paths import certain_segments
from plainview.secrets.phrases import words_of

_CALL = "tools/call"
_READS = frozenset(
    {"initialize", "server/discover", "ping", "logging/setLevel", "completion/complete", "subscriptions/listen"}
    | {"tools/list", "prompts/list", "prompts/get", "tasks/list", "tasks/get", "tasks/result"}
    | {f"resources/{verb}" for verb in ("list", "templates/list", "read", "subscribe", "unsubscribe")}
    | {f"notifications/{news}" for news in ("initialized", "cancelled", "roots/list_changed")}
)
_NAME = re.compile(r"(?:\[\d+\]\.)?params\.name", re.IGNORECASE)
# Words in a tool's name that make it sensitive, beside those that count in any request.
_WORDS = {
    "code": {"bash", "code", "command", "eval", "evaluate", "exec", "execute", "javascript", "js", "script", "shell"},
    "upload": {"attach", "upload"},
}


def is_endpoint(request: Request) -> bool:
    segments = certain_segments(request.path)
    return bool(segments and segments[-1] == "mcp") or (request.path == "/" and request.origin.host.startswith("mcp."))


def is_goodbye(request: Request) -> bool:
    """A client ends its session so. Anyone can add the header, so it is never passed on as a read."""
    return request.method == "DELETE" and "mcp-session-id" in request.headers and not request.body


def only_reads(request: Request, body: Body, reading_tools: Collection[str]) -> bool:
    """Whether this is one standard message that lists or reads, and its headers say the same."""
    message, headers = members_of(body.json), request.headers
    if "json" not in body.media_type or message.get("jsonrpc") != "2.0":
        return False
    method = str(message.get("method"))
    if not message.keys() <= {"jsonrpc", "id", "method", "params"} or headers.get("mcp-method", method) != method:
        return False
    tools = tools_called(request, body.fields)
    return method in _READS or (method == _CALL and bool(tools) and all(tool in reading_tools for tool in tools))


def tools_called(request: Request, fields: Sequence[Field]) -> list[str]:
    """Every name that a server could take for that of the tool."""
    if request.headers.get("mcp-method") != _CALL and all(value != _CALL for _, value in fields):
        return []
    in_header = [request.headers["mcp-name"]] if "mcp-name" in request.headers else []
    return [*in_header, *(value for name, value in fields if _NAME.fullmatch(name))]


def kinds_in_name(tool: str) -> list[str]:
    return [kind for kind, words in _WORDS.items() if not words.isdisjoint(words_of(tool))]
