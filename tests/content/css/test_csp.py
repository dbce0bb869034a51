import base64
import hashlib

import pytest
from selectolax.lexbor import LexborHTMLParser

from plainview.content.strip.static import find_hidden
from plainview.content.values import Document

HIDE = "p{display:none}"
LINK = "<link rel=stylesheet href=https://cdn.example.test/css/a.css {}><p>a"
OWN_LINK = "<link rel=stylesheet href=/a.css><p>a"
ATTRIBUTE = "<p style=display:none>a"
META = "<meta http-equiv=Content-Security-Policy content=\"style-src 'none'\">"
SHEET = Document(HIDE.encode(), "text/css")
SHEETS = {"https://cdn.example.test/css/a.css": SHEET, "https://example.test/a.css": SHEET}


def digest(text, name="sha256"):
    return f"{name}-{base64.b64encode(hashlib.new(name, text.encode()).digest()).decode()}"


@pytest.mark.parametrize(
    ("policy", "markup", "applies"),
    [
        ("script-src 'none'; sandbox", ATTRIBUTE, True),
        ("default-src 'self'", ATTRIBUTE, False),
        ("default-src 'none'; STYLE-SRC 'Unsafe-Inline'; style-src 'none'", ATTRIBUTE, True),
        ("style-src 'unsafe-inline', default-src *", ATTRIBUTE, False),
        ("style-src 'unsafe-inline' 'nonce-a'", ATTRIBUTE, False),
        ("style-src 'none'; style-src-attr 'unsafe-inline'", ATTRIBUTE, True),
        (f"style-src 'unsafe-hashes' '{digest('display:none')}'", ATTRIBUTE, True),
        ("style-src 'none'", "<p hidden style=display:block>a", True),
        ("style-src 'nonce-a'", f"<style nonce=a>{HIDE}</style><p>a", True),
        ("style-src 'nonce-a'", f"<style nonce=b>{HIDE}</style><p>a", False),
        (f"style-src '{digest(HIDE)}'", f"<style>{HIDE}</style><p>a", True),
        (f"style-src '{digest(HIDE).replace('sha', 'sha-', 1)}'", f"<style>{HIDE}</style><p>a", True),
        ("style-src 'unsafe-inline' 'sha-256-AAAA'", ATTRIBUTE, False),
        ("style-src 'self'", OWN_LINK, True),
        ("style-src 'self'", LINK.format(""), False),
        ("style-src 'nonce-a'", LINK.format("nonce=a"), True),
        ("style-src https:", LINK.format(""), True),
        ("style-src *.example.test", LINK.format(""), True),
        ("style-src *.example.test", OWN_LINK, False),
        ("style-src http://cdn.example.test:*/css/", LINK.format(""), True),
        ("style-src cdn.example.test:8443", LINK.format(""), False),
        ("style-src cdn.example.test/css", LINK.format(""), False),
        ("", f"{META}<style>{HIDE}</style><p>a", False),
        ("", f"<style>{HIDE}</style>{META}<p>a", True),
        ("", f"<body>{META}{ATTRIBUTE}", True),
        (None, f"{META}{ATTRIBUTE}", True),
        ("", LINK.format(f"crossorigin integrity='{digest(HIDE, 'sha384')} {digest('')}'"), True),
        ("", LINK.format(f"crossorigin integrity='{digest('', 'sha384')} {digest(HIDE)}'"), False),
        ("", LINK.format("crossorigin integrity=md5-abc"), True),
    ],
)
def test_a_style_counts_only_if_a_browser_would_use_it(policy, markup, applies):
    """One that is refused neither takes visible text nor vouches for hidden text."""
    tree = LexborHTMLParser(f"<!doctype html>{markup}")
    assert bool(find_hidden(tree, "https://example.test/", SHEETS, policy)) == applies
