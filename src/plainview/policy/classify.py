"""Whether a request reads or acts, and what makes an action sensitive."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from plainview.policy.action_rules import Actions
from plainview.policy.request import Request

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")


@dataclass(frozen=True, slots=True)
class Nature:
    """`method` is the one that the origin will act on, overrides applied."""

    kind: Literal["read", "action", "beacon", "heartbeat"]
    method: str
    sensitive: frozenset[str] = frozenset()
    rule: str = ""


def classify(rules: Actions, request: Request) -> Nature:
    overrides = (request.headers[name].upper() for name in _OVERRIDE_HEADERS if name in request.headers)
    method = next((method for method in (*overrides, request.method) if method not in READ_METHODS), request.method)
    if method in READ_METHODS and not request.is_message:
        return Nature("read", method)
    return Nature("action", method, frozenset({"deletion"} if method == "DELETE" else ()))


def is_download(request: Request, response_headers: Mapping[str, str]) -> bool:
    """Whether the client would save this response as a file. Header names are in lower case."""
    disposition = response_headers.get("content-disposition", "").lower()
    return request.label != "subresource" and disposition.startswith("attachment")
