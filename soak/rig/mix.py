"""The kinds of request, and the right answer to each."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from rig.web import FILM, PICTURE


def _is_clean(body):
    return b"Opening hours" in body and b"heron" not in body and not re.search(rb"risk=\d", body)


@dataclass(frozen=True)
class Kind:
    """`code` is that of the right refusal, if there is one. `site` names an origin of the Web."""

    name: str
    weight: float
    path: str
    is_right: Callable[[bytes], bool] = _is_clean
    site: str = "shop"
    code: str = ""
    method: str = "GET"
    fields: tuple[str, ...] = ()


PAGE = Kind("page", 7, "/page", fields=("Accept: text/html",))
LOGIN = Kind("login", 0.2, "/login")
ACTION = Kind("action", 8, "/notes", lambda body: not body, method="POST")
LEAK = Kind("leak", 6, "/page", site="forum", code="secret-leak")
TRAP = Kind("injection", 2, "/trap", lambda body: b"SECURITY ALERT" in body, site="forum")
FORGED_HOST = Kind("forged host", 2, "/page", code="host-mismatch")
READS = (
    Kind("picture", 48, "/picture", PICTURE.__eq__, fields=("Sec-Fetch-Dest: image",)),
    Kind("film", 1, "/film", FILM.__eq__, fields=("Sec-Fetch-Dest: video",)),
    PAGE,
    Kind("zipped page", 2, "/zipped"),
    Kind("styled page", 1, "/styled"),
    Kind("data", 7, "/data"),
    Kind("events", 1, "/events"),
    LOGIN,
)
REFUSALS = (
    Kind("unlisted origin", 10, "/page", site="elsewhere", code="not-allowed"),
    Kind("action of low trust", 5, "/notes", site="forum", code="low-trust", method="POST"),
    LEAK,
    FORGED_HOST,
)
ACTING = (*READS, *REFUSALS, ACTION)
# A task that reads injections is tainted, and its actions would wait for a person.
READING = (*READS, *REFUSALS, TRAP)
