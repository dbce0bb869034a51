"""Keeps what a page's charset meant to its forms, links, scripts and sheets, now that the page is sent as UTF-8."""

import re
from urllib.parse import quote_from_bytes

from selectolax.lexbor import LexborHTMLParser

from plainview.content.decode.charset import encode_legacy

_HEIRS = {
    "accept-charset": "form:not([accept-charset])",
    "charset": "script[src]:not([charset]):not([type=module i]), link[rel~=stylesheet i]:not([charset])",
}
_NON_ASCII = re.compile(r"[^\0-\x7f]+")
_QUERY = re.compile(r"((?:https?:|(?![a-z]+:))[^?#]*\?)([^#]*)(.*)", re.IGNORECASE | re.DOTALL)


def keep_charset(tree: LexborHTMLParser, encoding: str) -> bool:
    """Say on each element what it used to inherit. Returns whether the tree changed."""
    changes = [(meta, "charset", "utf-8") for meta in tree.css("meta[charset]")]
    changes += [(meta, "content", "text/html; charset=utf-8") for meta in tree.css("meta[http-equiv=content-type i]")]
    if not encoding.startswith("utf-16"):
        changes += [(element, name, encoding) for name, selector in _HEIRS.items() for element in tree.css(selector)]
        for name in ("href", "src", "action"):
            for element in tree.css(f'[{name}*="?"]'):
                match = _QUERY.match(element.attrs.sget(name))
                if match and not match[2].isascii():
                    query = _NON_ASCII.sub(lambda run: quote_from_bytes(encode_legacy(run[0], encoding)), match[2])
                    changes.append((element, name, match[1] + query + match[3]))
    for element, name, value in changes:
        element.attrs[name] = value
    return bool(changes)
