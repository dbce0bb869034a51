"""Whether a request is the agent's call to its own model, which is neither an action nor content.

Such a call holds all that the agent knows, so it may go only to the owner's account, and no further.
"""

import hmac
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from plainview.policy.classify import OVERRIDE_HEADERS, PATH_HEADERS
from plainview.policy.decide import check_origin
from plainview.policy.decision import Decision, refusal
from plainview.policy.models import Model
from plainview.policy.request import Request
from plainview.policy.schema import Policy
from plainview.policy.task import Task

# A browser sends Origin with every POST, and no script can remove it.
_FOREIGN_HEADERS = (
    "origin",
    "referer",
    "sec-fetch-site",
    "sec-fetch-dest",
    "upgrade",
    *OVERRIDE_HEADERS,
    *PATH_HEADERS,
)
_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_PARAMETERS = frozenset({"alt", "key", "beta", "api-version"})
_OWN_TOOL = re.compile(r"function|custom|(?:bash|computer|text_editor|memory)(?:_\w+)?|local_shell|apply_patch")
_OWN_TOOL_KEYS = frozenset({"functiondeclarations", "computeruse"})
_URL_KEYS = frozenset({"url", "imageurl", "fileurl", "videourl", "audiourl", "documenturl", "serverurl", "fileuri"})
_REMOTE_KEYS = frozenset({"mcpservers", "websearchoptions", "searchparameters"})
# Schemas, and the arguments and results of the agent's own tools, are data to the provider.
_DATA_KEYS = frozenset(
    {"parameters", "inputschema", "schema", "responseschema", "responsejsonschema", "functiondeclarations"}
    | {"args", "arguments", "response", "metadata", "action", "annotations", "citations"}
)
_INLINE = ("data:", "https://generativelanguage.googleapis.com/v1beta/files/")


def model_for(policy: Policy, request: Request) -> Model | None:
    """None for anything but a POST to an inference endpoint from outside a browser. The body is not needed."""
    if request.method != "POST" or any(name in request.headers for name in _FOREIGN_HEADERS):
        return None
    model = next((model for model in policy.model_apis if model.serves(request.origin, request.path)), None)
    if model and ";" not in request.query and all(name in _PARAMETERS for name, _ in _parameters(request)):
        return model
    return None


def decide_model_call(policy: Policy, task: Task, request: Request, model: Model, remote_use: str) -> Decision:
    """`remote_use` is what `find_remote_use` made of the request."""
    if task.status != "running":
        return check_origin(policy, task, request)
    rule = f"models: {request.origin}"
    if model.key_env and not _carries_own_key(model, request):
        names = " or ".join(model.key_env)
        reason = f"This call to {request.origin} does not carry the owner's key, so another account could read it."
        return refusal("model-key", reason, f"Start plainview with the agent's key in {names}.", rule=rule)
    if remote_use and not model.remote_tools:
        reason = f"This call to {request.origin} {remote_use}, so it could reach the web around plainview."
        lines = (
            f'[[models]]\nurls = ["{model.urls[0]}"]\nkey_env = {json.dumps(model.key_env or [])}\nremote_tools = true'
        )
        return refusal("model-fetch", reason, "To allow it anyway:", lines, rule)
    return Decision("allow", rule=rule, reach="host")


def find_remote_use(request: Request) -> str:
    """How the call would have the provider go out on the web, or "". Bodies are large: keep this off the event loop."""
    try:
        call = json.loads(request.body, object_pairs_hook=_members)
        if not isinstance(call, dict):
            raise ValueError("not an object")
        return next(_remote_uses(call), "")
    except (ValueError, RecursionError):
        return "is not a plain JSON object"


def _parameters(request: Request) -> list[tuple[str, str]]:
    return parse_qsl(request.query, keep_blank_values=True)


def _carries_own_key(model: Model, request: Request) -> bool:
    keys = [re.sub(r"(?i)^bearer +", "", request.headers[name]) for name in _KEY_HEADERS if name in request.headers]
    keys += [value for name, value in _parameters(request) if name == "key"]
    return bool(keys) and all(
        any(hmac.compare_digest(key.encode(errors="replace"), own.encode(errors="replace")) for own in model.keys)
        for key in keys
    )


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _plain(key: str) -> str:
    return key.replace("_", "").lower()


def _remote_uses(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _remote_uses(item)
    elif isinstance(value, dict):
        for name, member in value.items():
            key = _plain(name)
            if key == "tools" and member:
                if not all(map(_is_own_tool, member if isinstance(member, list) else [member])):
                    yield "uses a tool that the provider runs"
            elif key in _REMOTE_KEYS and member not in (None, []):
                yield "uses a tool that the provider runs"
            elif key == "model" and isinstance(member, str) and re.search(r"(?<!re)search|deep-research", member):
                yield "uses a model that searches the web"
            elif key in _URL_KEYS and isinstance(member, str) and not member.startswith(_INLINE):
                yield "asks the provider to fetch a URL"
            elif key not in _DATA_KEYS and not (key == "input" and value.get("type") == "tool_use"):
                yield from _remote_uses(member)


def _is_own_tool(tool: Any) -> bool:
    """Whether the agent runs this tool itself."""
    if not isinstance(tool, dict):
        return False
    if tool.get("type"):
        return bool(_OWN_TOOL.fullmatch(str(tool["type"])))
    return "input_schema" in tool or {_plain(key) for key, value in tool.items() if value is not None} <= _OWN_TOOL_KEYS
