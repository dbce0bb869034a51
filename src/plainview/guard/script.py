"""Joins the modules in js/ into one inline script.

The modules share one scope once joined, so a top-level name may be used in only one of them. Comments go on lines
of their own, or are JSDoc, and no string spans lines: that is all the joining relies on.
"""

import base64
import hashlib
import html
import json
import re
from functools import cache
from importlib.resources import files

from plainview.content import marks

# The proxy answers this path itself on every origin.
SCAN_PATH = "/.plainview/scan"

_IMPORT = re.compile(r'^import [^;]*? from "\./(\w+\.js)";$', re.MULTILINE)
_FOR_READERS = re.compile(r"/\*\*.*?\*/ ?|^ *//[^\n]*|^export ", re.MULTILINE | re.DOTALL)


def prelude(seal_key: bytes, *, withhold: bool = True) -> str:
    """The guard's element for one page. Its text never varies, so neither does its hash."""
    settings = {
        "key": seal_key.hex(),
        "withhold": withhold,
        "scanPath": SCAN_PATH,
        "mark": f"{marks.MARK.pattern}|{re.escape(marks.DISCLAIMER)}",
        "markAttribute": marks.BANNER_ATTRIBUTE,
        "redacted": marks.REDACTED,
    }
    return f'<script data-plainview="{html.escape(json.dumps(settings))}">{source()}</script>'


@cache
def source() -> str:
    modules: dict[str, str] = {}
    _load("main.js", modules, set())
    lines = (line.strip() for module in modules.values() for line in module.splitlines())
    return '(()=>{"use strict";' + "\n".join(filter(None, lines)) + "})()"


@cache
def source_hash() -> str:
    """The guard as a Content-Security-Policy source."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source().encode()).digest()).decode()}'"


def _load(name: str, modules: dict[str, str], entered: set[str]) -> None:
    """Add a module after those that it imports, which is the order in which a browser would run them."""
    entered.add(name)
    text = (files(__package__) / "js" / name).read_text("ascii")
    for imported in _IMPORT.findall(text):
        if imported not in entered:
            _load(imported, modules, entered)
    modules[name] = _FOR_READERS.sub("", _IMPORT.sub("", text))
