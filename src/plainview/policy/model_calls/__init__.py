"""Whether a request is the agent's call to its own model, which is neither an action nor content.

Such a call holds all that the agent knows, so it may go only to the owner's account, and no further.
"""

import hmac
import json
import re
from dataclasses import replace
from urllib.parse import parse_qsl

from plainview.policy.actions.classify import OVERRIDE_HEADERS, PATH_HEADERS
from plainview.policy.config.credentials import Credential
from plainview.policy.config.models import Model
from plainview.policy.config.schema import Policy
from plainview.policy.decide import check_denied, check_status
from plainview.policy.decision import Decision, refusal
from plainview.policy.request import Request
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
KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
KEY_PARAMETER = "key"
# Any other could be a key by another name.
_PARAMETERS = frozenset({"alt", KEY_PARAMETER, "beta", "api-version"})
_LOOKUP_PARAMETERS = _PARAMETERS | {
    *("limit", "order", "after", "after_id", "before_id", "pageSize", "pageToken", "client_version"),
    *("stream", "starting_after", "include", "include[]"),
}
# AWS signs a request, and names the key that it was signed with.
_SIGNED = re.compile(r"AWS4-HMAC-SHA256 Credential=(\w+)/[\w/-]+, ?SignedHeaders=[\w;-]+, ?Signature=\w+")


def model_for(policy: Policy, request: Request) -> Model | None:
    """None for anything but a request to a model's endpoint from outside a browser. The body is not needed."""
    if any(name in request.headers for name in _FOREIGN_HEADERS):
        return None
    model = next((model for model in policy.model_apis if model.serves(request)), None)
    known = _PARAMETERS if request.method == "POST" else _LOOKUP_PARAMETERS
    if model and ";" not in request.query and all(name in known for name, _ in _parameters(request)):
        return model
    return None


def is_model_socket(policy: Policy, request: Request) -> bool:
    """Whether a client tries a WebSocket in place of a model call."""
    is_socket = request.headers.get("upgrade", "").lower() == "websocket"
    return is_socket and any(model.serves(replace(request, method="POST")) for model in policy.model_apis)


def decide_model_call(
    policy: Policy, task: Task, request: Request, model: Model, remote_use: str, *, is_brokered: bool = False
) -> Decision:
    """`remote_use` is from `shapes.remote_use`. If `is_brokered`, the owner's key will replace any in the call."""
    if stopped := check_status(task) or check_denied(policy, request):
        return stopped
    rule, endpoint = f"models: {request.origin}", f"{request.origin}{request.path}"
    if model.key_env and not is_brokered and not _carries_own_key(model, request):
        names = " or ".join(model.key_env)
        reason = f"This call to {endpoint} does not carry the owner's key, so another account could read it."
        return refusal("model-key", reason, f"Start plainview with the agent's key in {names}.", rule=rule)
    if remote_use and not model.remote_tools:
        reason = f"This call to {endpoint} {remote_use}, so it could reach the web around plainview."
        table = {"urls": model.urls, "lookups": model.lookups or None, "key_env": model.key_env or ()}
        keys = "".join(f"{name} = {json.dumps(value)}, " for name, value in table.items() if value is not None)
        return refusal("model-fetch", reason, "To allow it anyway:", f"models = [{{{keys}remote_tools = true}}]", rule)
    return Decision("allow", rule=rule, reach="host")


def is_key_for(credential: Credential, task: Task, request: Request) -> bool:
    """Whether this credential takes the place of the agent's key in a model call."""
    return credential.header_name in KEY_HEADERS and credential.covers(task.id, request)


def brokered_models(policy: Policy) -> list[Model]:
    origins = {one.destination for one in policy.credentials if one.header_name in KEY_HEADERS}
    return [model for model in policy.model_apis if origins & model.origins]


def _parameters(request: Request) -> list[tuple[str, str]]:
    return parse_qsl(request.query, keep_blank_values=True)


def _carries_own_key(model: Model, request: Request) -> bool:
    keys = [_key_in(request.headers[name]) for name in KEY_HEADERS if name in request.headers]
    keys += [value for name, value in _parameters(request) if name == KEY_PARAMETER]
    return bool(keys) and all(
        any(hmac.compare_digest(key.encode(errors="replace"), own.encode(errors="replace")) for own in model.keys)
        for key in keys
    )


def _key_in(header: str) -> str:
    signed = _SIGNED.fullmatch(header)
    return signed[1] if signed else re.sub(r"(?i)^bearer +", "", header)
