"""Joins the modules in js/ into one script, and writes the element that runs it.

The modules share one scope once joined, so a top-level name may be used in only one of them. Comments go on lines
of their own, or are JSDoc, and no string spans lines: that is all the joining relies on.
"""

import base64
import hashlib
import html
import json
import posixpath
import re
from functools import cache
from importlib.resources import files
from urllib.parse import quote

from plainview.content import marks, wording
from plainview.content.strip import thresholds

# The proxy answers these paths itself on every origin.
SCRIPT_PATH = "/.plainview/guard.js"
SCAN_PATH = "/.plainview/scan"
# Marks a script that keeps flagged text in order to run. The guard withholds its source afterwards.
SCRIPT_ATTRIBUTE = "data-plainview-flagged"

_NO_GUARD = "stop();document.documentElement.textContent='plainview could not load its guard, and withheld this page.'"
_MAY_BE_PROPERTY = re.compile(r"(?:\.|[{,] )([A-Za-z]\w*)")
_IMPORT = re.compile(r'^import [^;]*? from "([\w./]+\.js)";$', re.MULTILINE)
_FOR_READERS = re.compile(r"/\*\*.*?\*/ ?|^ *//[^\n]*|^export ", re.MULTILINE | re.DOTALL)


def prelude(
    seal_key: bytes,
    *,
    withhold: bool = True,
    inline: bool = False,
    gated: bool = False,
    asks_to_hear: bool = False,
    enforces_types: bool = False,
    has_policy: bool = False,
) -> str:
    """The guard's element for one page. The script never varies, so neither does its hash.

    It is linked unless `inline`: a browser then compiles it once for a site, and a text client never gets it.
    """
    settings = {
        "key": seal_key.hex(),
        "withhold": withhold,
        "reportsTyping": not gated,
        "asksToHear": asks_to_hear,
        "enforcesTypes": enforces_types,
        "thresholds": thresholds.FOR_GUARD,
        "labelAttributes": thresholds.LABEL_ATTRIBUTES,
        "named": ",".join(thresholds.NAMED_TAGS),
        "scanPath": SCAN_PATH,
        "mark": f"{marks.MARK.pattern}|{marks.DISCLAIMER.pattern}",
        "markAttribute": marks.BANNER_ATTRIBUTE,
        "scriptAttribute": SCRIPT_ATTRIBUTE,
        "redacted": marks.REDACTED,
        "blockedTitle": wording.BLOCKED_TITLE,
    }
    written = html.escape(json.dumps(settings, separators=(",", ":")), quote=False).replace("'", "&#39;")
    start = f"<script data-plainview='{written}'"
    if inline:
        return f"{start}>{source()}</script>"
    address = f"{SCRIPT_PATH}?{quote(integrity()[-9:-1], safe='')}"
    # A Content-Security-Policy would report the handler, and not run it.
    handler = "" if has_policy else f' onerror="{_NO_GUARD}"'
    return f'{start} src="{address}" integrity="{integrity()}" crossorigin="anonymous"{handler}></script>'


@cache
def source() -> str:
    modules: dict[str, str] = {}
    _load("main.js", modules, set())
    lines = (line.strip() for module in modules.values() for line in module.splitlines())
    code = "\n".join(filter(None, lines))
    names = " ".join(sorted(set(_MAY_BE_PROPERTY.findall(code))))
    return '(()=>{"use strict";' + code.replace("__USED_NAMES__", names) + "})()"


@cache
def integrity() -> str:
    """The script's hash, as Subresource Integrity and Content-Security-Policy write it."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source().encode()).digest()).decode()}"


def _load(name: str, modules: dict[str, str], entered: set[str]) -> None:
    """Add a module after those that it imports, which is the order in which a browser would run them."""
    entered.add(name)
    text = (files(__package__) / "js" / name).read_text("ascii")
    for relative in _IMPORT.findall(text):
        imported = posixpath.normpath(posixpath.join(posixpath.dirname(name), relative))
        if imported not in entered:
            _load(imported, modules, entered)
    modules[name] = _FOR_READERS.sub("", _IMPORT.sub("", text))
