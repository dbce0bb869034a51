"""Whether a model call would send its provider out on the web, judged by its shape.

What is known to be harmless is listed, and the rest is suspect: a tool must be one that stays off the web, and a URL
may stand only where a provider takes it for text.
"""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from plainview.content.values import UnreadableError
from plainview.policy.parse.body import plain_body
from plainview.policy.request import Request

type Json = dict[str, Any]

NOT_JSON = "is not a plain JSON object"
_MAX_NAMED = 3
_MAX_QUOTED = 200

# The client runs these. Anthropic dates its types, as in `bash_20250124`.
_CLIENT_TOOL = re.compile(
    r"function|custom|namespace|local_shell|apply_patch|computer(?:_use(?:_preview)?)?"
    r"|(?:bash|computer|computer_toolset|browser_toolset|text_editor|memory)_\d{8}"
)
# The provider runs these, on nothing but the call itself.
_CLOSED_TOOL = re.compile(
    r"clock|video_read|image_generation|tool_search|(?:tool_search_tool_(?:bm25|regex)|advisor|wait)(?:_\d{8})?"
)
# OpenAI can keep these to its cache. Their previews ignore that setting.
_CACHED_SEARCHES = ("web_search", "web_search_2025_08_26")
# Gemini and Bedrock name a tool's kind by a key, and Mistral lets its type be left out.
_CLIENT_TOOL_KEYS = frozenset({"functiondeclarations", "computeruse", "toolspec", "cachepoint", "function"})
# A function may also stand flat in the list, with no type.
_FUNCTION_KEYS = re.compile(r"name|description|strict|parameters|parameterdefinitions|response|\w*schema")
# OpenRouter's plug-ins that only rework the call or its answer.
_CLOSED_PLUGINS = ("file-parser", "response-healing", "context-compression", "moderation")

# All keys below are in lower case, without underscores.
_CONVERSATION = frozenset({"messages", "input", "inputs", "contents"})
# A string under one of these is words for the model.
_TEXT = frozenset(
    {"text", "content", "input", "inputs", "output", "result", "prompt", "suffix", "system", "instructions", "query"}
    | {"thinking", "reasoning", "reasoningcontent", "summary", "refusal", "transcript", "title", "context", "reason"}
    | {"description", "code", "diff", "stdout", "stderr", "error", "stop", "stopsequences", "documents", "inputtext"}
    | {"systeminstruction", "message", "errormessage", "lines", "logs", "queries", "revisedprompt"}
)
# A provider acts on nothing in schemas and labels, nor in what passes between the model and the client's tools.
_SCHEMAS = re.compile(r".*(?:schema|metadata)|functions|responseformat|format|guidedjson|labels")
_DATA = frozenset(
    {"parameters", "args", "arguments", "action", "actions", "response", "json", "annotations", "citations"}
    | {"currenturl"}
)
# The same for one kind of block, which is named by its type or else by its key.
_DATA_IN = {
    **dict.fromkeys(("tooluse", "servertooluse", "mcptooluse"), ("input",)),
    **dict.fromkeys(("mcplisttools", "mcptoollisting"), ("tools",)),
    **dict.fromkeys(("websearchresult", "webfetchresult", "toolreference"), ("url", "favicon")),
    "websearchcall": ("results",),
    "browserstate": ("tabs", "statechanges"),
    "searchresult": ("source",),
    "text": ("data",),
}
# The call or the result of a client's tool, by its type or role. An object under one of these keys is the tool's own.
_EXCHANGES = re.compile(r"tool|function|toolresult|function\.?result|(?:function|customtool)call(?:output)?")
_PAYLOADS = frozenset({"content", "input", "output", "result"})
# Some providers turn on a search with a setting or a model's name, and no tool.
_WEB_SETTING = re.compile(
    r"(?<!re)(?<!beam)(?<!disable)search|web|brows|crawl|fetch|internet|online|grounding|urlcontext|mcp|connector"
    r"|datasources"
)
_WEB_MODEL = re.compile(r"(?<!re)search|deep-?research|:online|\bsonar\b|\bcompound\b|@preset/", re.IGNORECASE)
_STORED_SETUPS = frozenset({"agent", "agentid", "preset"})
_OFF: tuple[Any, ...] = (None, False, "", "off", [], {"mode": "off"})

# URL parsers drop tabs and line breaks, and lenient ones supply the slashes or the scheme.
_URL = re.compile(r"https?:|[a-z][a-z0-9+.-]*+:[/\\]{2}|[/\\]{2}[\w-]++[.:@]", re.IGNORECASE)
_BLANKS = re.compile(r"[\0-\x20\s\ufeff]+")
_INLINE = re.compile(r"data:|https://generativelanguage\.googleapis\.com/v1beta/files/[\w-]+\Z|\Z")


def read_call(request: Request) -> Json | None:
    """None if the body is not one JSON object that every parser reads alike."""
    try:
        call = json.loads(plain_body(request), object_pairs_hook=_members) if request.body else {}
    except (ValueError, RecursionError, UnreadableError):
        return None
    return call if isinstance(call, dict) else None


def remote_use(path: str, call: Json | None) -> str:
    """How the call would have the provider go out on the web, as the rest of a sentence, or ""."""
    if call is None:
        return NOT_JSON
    named = re.search(r"/models?/([^/]+)", unquote(path))
    try:
        uses = dict.fromkeys([*_models(named and named[1]), *islice(_uses(call, "", is_setting=True), _MAX_NAMED)])
    except RecursionError:
        return NOT_JSON
    return " and ".join(uses)


def plain(key: object) -> str:
    """Google's APIs take a name in either spelling."""
    return str(key).replace("_", "").lower()


def _members(pairs: list[tuple[str, Any]]) -> Json:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _uses(value: Any, key: str, *, is_setting: bool) -> Iterator[str]:
    if isinstance(value, str):
        if key not in _TEXT and _is_address(key, value):
            yield f"asks the provider to fetch {_quoted(value)}"
    elif isinstance(value, list):
        for item in value:
            yield from _uses(item, key, is_setting=is_setting)
    elif isinstance(value, dict):
        data = _DATA_IN.get(plain(value.get("type") or key), ())
        is_exchange = not is_setting and _EXCHANGES.fullmatch(plain(value.get("type") or value.get("role")))
        for name, member in value.items():
            inner = plain(name)
            if is_exchange and inner in _PAYLOADS and isinstance(member, dict):
                yield from _uses(list(_typed_blocks(member)), inner, is_setting=False)
            elif is_setting or not (inner in data or inner in _DATA):
                yield from _member_uses(name, member, is_setting=is_setting and inner not in _CONVERSATION)


def _typed_blocks(value: Any) -> Iterator[Json]:
    """A provider may still take these for a picture or a document."""
    if isinstance(value, dict) and "type" in value:
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _typed_blocks(member)


def _member_uses(name: str, member: Any, *, is_setting: bool) -> Iterator[str]:
    key = plain(name)
    if key == "tools" or (key == "definition" and isinstance(member, dict)):
        yield from _tools(member)
    elif is_setting and (found := list(_setting_uses(name, member))):
        yield from found
    elif not _SCHEMAS.fullmatch(key):
        yield from _uses(member, key, is_setting=is_setting)


def _setting_uses(name: str, value: Any) -> Iterator[str]:
    key = plain(name)
    if value in _OFF:
        return
    if key in ("model", "models"):
        yield from _models(value)
    elif key == "plugins":
        for plugin in _listed(value):
            known = plugin if isinstance(plugin, dict) else {"id": plugin}
            if known.get("id") not in _CLOSED_PLUGINS and known.get("enabled") is not False:
                yield f"uses the plug-in {_quoted(known.get('id'))}, which the provider runs"
    elif key in _STORED_SETUPS or (key == "prompt" and isinstance(value, dict) and "id" in value):
        yield f"takes its tools from a stored {_quoted(name)}"
    elif _WEB_SETTING.search(key):
        yield f"sets {_quoted(name)}{_with_url(value)}"


def _models(names: Any) -> Iterator[str]:
    for name in _listed(names):
        if isinstance(name, str) and _WEB_MODEL.search(name):
            yield f"uses the model {_quoted(name)}, which searches the web"


def _tools(tools: Any) -> Iterator[str]:
    for tool in _listed(tools):
        if isinstance(tool, dict) and tool.keys() <= {"add", "replace", "remove"}:  # A change in mid-conversation.
            changes = [*_listed(tool.get("add")), *_listed(tool.get("replace"))]
            yield from _tools([one.get("definition", one) if isinstance(one, dict) else one for one in changes])
        elif kind := _remote_kind(tool):
            yield f"uses the tool {_quoted(kind)}{_with_url(tool)}, which the provider runs"
        else:
            is_closed = _CLOSED_TOOL.fullmatch(str(tool.get("type")))
            yield from _uses(tool, "", is_setting=False) if is_closed else _tools(tool.get("tools"))
            yield from _models(tool.get("model"))


def _remote_kind(tool: Any) -> str:
    """What to call a tool that may reach the web, or "" for one that does not."""
    if not isinstance(tool, dict):
        return str(tool) or "with no name"
    given = [name for name, value in tool.items() if value is not None]
    if not (kind := str(tool.get("type") or "")) and "input_schema" not in tool:
        # A name alone could be that of one of the provider's tools.
        if "name" in given and len(given) > 1:
            given = [name for name in given if not _FUNCTION_KEYS.fullmatch(plain(name))]
        return next((name or "with no name" for name in given if plain(name) not in _CLIENT_TOOL_KEYS), "")
    if kind in _CACHED_SEARCHES and tool.get("external_web_access") is False:
        return ""
    if kind == "shell":
        place = tool.get("environment") or {"type": "local"}
        is_closed = isinstance(place, dict) and place.get("type") == "local"
    else:
        is_closed = bool(not kind or _CLIENT_TOOL.fullmatch(kind) or _CLOSED_TOOL.fullmatch(kind))
    return next((name for name in given if _WEB_SETTING.search(plain(name))), "") if is_closed else kind


def _is_address(key: str, text: str) -> bool:
    if _INLINE.match(text):
        return False
    if key.endswith(("url", "uri", "urls", "uris")):
        return True
    return any(sign in text for sign in ":.@") and bool(_URL.match(_BLANKS.sub("", text)))


def _with_url(value: Any) -> str:
    found = re.search(r'"(\w++://[^"]++)', json.dumps(value))
    return f" for {_quoted(found[1])}" if found else ""


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _quoted(value: object) -> str:
    return json.dumps(str(value)[:_MAX_QUOTED])
