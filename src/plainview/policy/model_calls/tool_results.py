"""Finds the results of the agent's own tools in a model call. They are all that the proxy sees of files on disk."""

import hashlib
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from typing import Any

from plainview.content.flag.relayed import scan
from plainview.content.values import Finding, Settings
from plainview.policy.model_calls.shapes import NOT_JSON, Json, plain, read_call, remote_use
from plainview.policy.parse.body import JsonObject, parse_json
from plainview.policy.request import Request
from plainview.policy.tracing.reading import Reading, read_text

_MAX_SOURCE = 160
# A block is named by its type or its key, in lower case and without underscores.
_RESULT = re.compile(r"functionresponse|functionresult|\w*toolresult|\w+calloutput")
_CALL = re.compile(r"\w*tooluse|\w+call|toolcalls")
_IDS = ("tooluseid", "toolcallid", "callid", "id", "name")
_ARGUMENTS = ("input", "arguments", "args", "action")
_OUTPUTS = ("content", "output", "response", "result", "parts")
_LABELS = frozenset({"type", "mediatype", "mimetype", "ttl", "detail"})
_LABEL = re.compile(r"[\w/+-]{1,30}", re.ASCII)
# A picture or a sound, as opposed to a file that holds some base64.
_ENCODED = re.compile(r"(?:data:[\w/+.;=-]*+,)?[A-Za-z0-9+/=]{4000,}+")
# Tools that read files number the lines, which would break up each sentence that runs over two.
_LINE_NUMBER = re.compile(r"^ *+L?\d++(?:\t|\u2192|: |\| ?)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class ToolResult:
    """`id` is the same each time that the conversation repeats it. `reading.url` names the tool and its arguments."""

    id: bytes
    reading: Reading
    findings: tuple[Finding, ...]


def inspect_call(
    request: Request, settings: Settings, seen: Set[bytes], remote_tools: bool
) -> tuple[str, list[ToolResult]]:
    """The call's `remote_use`, or else its results that are not in `seen`, scanned. Keep this off the event loop."""
    call = read_call(request)
    if not remote_tools and (use := remote_use(request.path, call)):
        return use, []
    try:
        found = {_id(call_id, text): (source, text) for call_id, source, text in results_in(call or {})}
    except RecursionError:
        return NOT_JSON, []
    return "", [_scanned(key, source, text, settings) for key, (source, text) in found.items() if key not in seen]


def results_in(call: Json) -> Iterator[tuple[str, str, str]]:
    """For each result, the id of the call that it answers, a name for that call, and its text."""
    sources: dict[str, str] = {}
    for is_result, block in _blocks([value for key, value in call.items() if plain(key) != "tools"], ""):
        call_id = next((str(block[key]) for key in _IDS if block.get(key)), "")
        if not is_result:
            sources[call_id] = _source(block)
        elif text := "\n".join(_texts([block.get(key) for key in _OUTPUTS])):
            yield call_id, sources.get(call_id) or _source({"name": block.get("name")}), text


def _blocks(value: Any, key: str) -> Iterator[tuple[bool, Json]]:
    """Each call of a tool and each result, with plain keys, and whether it is a result."""
    if isinstance(value, list):
        for item in value:
            yield from _blocks(item, key)
    elif isinstance(value, dict):
        block = {plain(name): member for name, member in value.items()}
        kind = plain(block.get("type") or key)
        if key == "toolcalls" or _CALL.fullmatch(kind):
            yield False, block | (inner if isinstance(inner := block.get(kind) or block.get("function"), dict) else {})
        elif _RESULT.fullmatch(kind) or (block.get("role") in ("tool", "function") and "content" in block):
            yield True, block
        else:
            for name, member in block.items():
                yield from _blocks(member, name)


def _source(call: Json) -> str:
    arguments = " ".join(_texts([call.get(key) for key in _ARGUMENTS]))[: 2 * _MAX_SOURCE]
    words = f"the tool {call.get('name') or call.get('type') or 'with no name'}{': ' if arguments else ''}{arguments}"
    return " ".join(words.split())[:_MAX_SOURCE].encode(errors="replace").decode()


def _texts(value: Any) -> Iterator[str]:
    """The words in a value, less pictures and labels. Many tools return JSON in a string."""
    if isinstance(value, str):
        value = parse_json(value) or value
    if isinstance(value, dict | JsonObject):
        for name, member in value.items() if isinstance(value, dict) else value:
            if " " in name:
                yield name
            if not (plain(name) in _LABELS and isinstance(member, str) and _LABEL.fullmatch(member)):
                yield from _texts(member)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str) and value and not _ENCODED.fullmatch(value):
        yield value


def _id(call_id: str, text: str) -> bytes:
    return hashlib.blake2b(f"{call_id}\0{text}".encode(errors="replace"), digest_size=16).digest()


def _scanned(key: bytes, source: str, text: str, settings: Settings) -> ToolResult:
    text = text.encode(errors="replace").decode()
    [found] = scan([_LINE_NUMBER.sub("", text)], settings, (), source)
    # The call is never changed, so nothing was marked or withheld.
    findings = tuple(replace(finding, treatment="reported") for finding in found.findings)
    return ToolResult(key, read_text(source, text), findings)
