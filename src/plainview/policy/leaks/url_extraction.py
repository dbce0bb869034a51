"""The URLs that a body refers to, spelled as a browser would ask for them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal
from urllib.parse import quote, urljoin

from selectolax.lexbor import LexborNode

from plainview.content.css import syntax
from plainview.content.decode.entities import unescape
from plainview.content.formats.html import tree
from plainview.policy.origins import Origin, split_url

# "data" is a URL in a script, in JSON or in plain text, which may be loaded or followed.
type Use = Literal["resource", "link", "data", "form"]

_MAX_URL_LENGTH = 1 << 15
_ABSOLUTE = re.compile(r"""https?://[^\s"'<>\\`]+|(?<=["'])//[\w-]+\.[^\s"'<>\\`]+""")
_SCRIPT_ESCAPE = re.compile(r"\\(?<!\\\\)\\*+(?:/|u00(2[6Ff]|3[DdFf]))")
_CSS_URL = re.compile(
    rf"""/\*.*?(?:\*/|\Z)|url\(\s*+((?:[^\s"'()\\]++|{syntax.ESCAPE})++)\s*+\)|({syntax.STRING})""", re.I | re.S
)
_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|[^,]*+)")
_REFRESH = re.compile(r"""[\d.\s]*+[;,]\s*+(?:url\s*+=\s*+)?["']?([^"']+)""", re.IGNORECASE)
_PICTURE = re.compile(r"\.(?:avif|gif|jpe?g|png|svg|webp)(?:\?|$)", re.IGNORECASE)
_LOADED = frozenset({"src", "href", "xlink:href", "poster", "data", "background"})
_IGNORED = re.compile("[\t\r\n]")
_PLAIN_URL = re.compile("(https?://[^/]+)(.*)")
# The elements that can send a value to another site.
_OUTLETS = 'form, script, meta[http-equiv], [href*="//"], [src*="//"]'
_KEPT_IN_PATH = "!$%&'()*+,/:;=@[]"
_KEPT_IN_QUERY = "!$%&()*+,/:;=?@[\\]^`{|}"

_split = lru_cache(maxsize=1024)(split_url)


@dataclass(frozen=True, slots=True)
class Reference:
    """`fields` is what goes along without being part of the target: a form's values, or a fragment."""

    use: Use
    origin: Origin
    target: str
    fields: str = ""

    def spellings(self) -> set[str]:
        """Clients differ a little. Any more leeway would let an agent write in the spelling."""
        path, mark, query = self.target.partition("?")
        query = quote(query, _KEPT_IN_QUERY, errors="replace")
        kept = (_KEPT_IN_PATH, _KEPT_IN_PATH + "^|") if "|" in path or "^" in path else (_KEPT_IN_PATH,)
        origins = [self.origin]
        if (self.origin.scheme, self.origin.port) == ("http", 80):  # Browsers try HTTPS first.
            origins.append(Origin("https", self.origin.host, 443))
        return {f"{o}{quote(path, safe, errors='replace')}{mark}{query}" for safe in kept for o in origins}


def resolve(use: Use, text: str, base: str, fields: str = "") -> Iterator[Reference]:
    """Nothing, unless the text is an http or https URL."""
    if len(text) > _MAX_URL_LENGTH:
        return
    text, _, fragment = _IGNORED.sub("", text.strip()).partition("#")
    path, mark, query = text.partition("?")
    try:
        origin, target = _join(base, path.replace("\\", "/"))
    except ValueError:
        return
    yield Reference(use, origin, target.partition("?")[0] + mark + query if text else target, fields or fragment)


def _join(base: str, path: str) -> tuple[Origin, str]:
    """Most URLs are absolute or start at the root, and need none of the slow general rules. Raises ValueError."""
    if "/." not in path:
        if absolute := _PLAIN_URL.fullmatch(path):
            return _split(absolute[1])[0], absolute[2] or "/"
        if path.startswith("/") and not path.startswith("//"):
            return _split(base)[0], path
    origin, target = split_url(urljoin(base, path))
    # urljoin leaves the dot segments of an absolute URL as they are.
    return split_url(urljoin(f"{origin}/", f".{target}")) if "/." in target else (origin, target)


def in_text(text: str, base: str) -> Iterator[Reference]:
    """Absolute URLs in scripts, JSON and prose."""
    if "//" in text or "\\" in text:
        plain = _SCRIPT_ESCAPE.sub(lambda escape: chr(int(escape[1] or "2f", 16)), text)
        for url in dict.fromkeys(_ABSOLUTE.findall(plain)):
            for spelling in {url, url.rstrip(").,;:!?]"), url.replace("&amp;", "&")}:
                yield from resolve("data", spelling, base)


def in_sheet(css: str, base: str) -> Iterator[Reference]:
    """`@import` and `image-set()` take bare strings, so every string that has a dot or a slash counts."""
    for bare, quoted in dict.fromkeys(_CSS_URL.findall(css)):
        url = syntax.unescape(bare or quoted[1:].removesuffix(quoted[:1]))
        if (bare or "." in url or "/" in url) and not url.startswith("data:"):
            yield from resolve("resource", url, base)


def in_refresh(value: str, base: str) -> Iterator[Reference]:
    if match := _REFRESH.match(value):
        yield from resolve("link", match[1], base)


def in_page(markup: str, url: str, *, whole: bool = True) -> Iterator[Reference]:
    """Unless `whole`, only what may lead to another site, which is far quicker. Raises UnreadableError."""
    page = tree.parse(markup, fragment=False)
    declared = page.css_first("base[href]")
    bases = resolve("link", declared.attrs.sget("href"), url) if declared else ()
    base = next((f"{base.origin}{base.target}" for base in bases), url)
    if not whole:
        for element in page.css(_OUTLETS):
            yield from _in_element(element, base)
        return
    yield from resolve("resource", "/favicon.ico", url)
    roots = [page.root] if page.root else []
    while roots:
        for element in roots.pop().traverse(include_text=True):
            if element.is_element_node:
                yield from _in_element(element, base)
                if element.tag == "template":
                    roots += element.template_fragments()[:1]
            elif element.is_text_node and "://" in (text := element.text_content or ""):
                yield from (replace(found, use="link") for found in in_text(text, base))


def _in_element(element: LexborNode, base: str) -> Iterator[Reference]:
    tag, attributes = element.tag, element.attributes
    for name, value in attributes.items():
        if value and name != "class":
            yield from _in_attribute(tag, name, value, base)
    if tag == "style":
        yield from in_sheet(element.text(), base)
    elif tag == "noscript":  # Its content is one text to a parser that runs scripts.
        for inner in tree.parse(element.text(), fragment=False).css(":not(noscript)"):
            yield from _in_element(inner, base)
    elif tag == "script":
        yield from in_text(element.text(), base)
    elif tag == "meta" and (attributes.get("http-equiv") or "").lower() == "refresh":
        yield from in_refresh(attributes.get("content") or "", base)
    elif tag == "form":
        controls = element.css("input, textarea, button")
        fields = "\0".join(control.attrs.sget("value") or control.text() for control in controls)
        for action in {attributes.get("action") or "", *(control.attrs.sget("formaction") for control in controls)}:
            yield from resolve("form", action, base, fields)


def _in_attribute(tag: str | None, name: str, value: str, base: str) -> Iterator[Reference]:
    if name == "href" and tag in ("a", "area"):
        yield from resolve("data" if _PICTURE.search(value) else "link", value, base)
    elif name.endswith("srcset"):
        for candidate in _CANDIDATE.findall(value):
            yield from resolve("resource", candidate.rstrip(","), base)
    elif name in _LOADED or (name.startswith("data-") and (name.endswith("src") or _PICTURE.search(value))):
        yield from resolve("resource", value, base)
        if name not in _LOADED:
            yield from in_text(value, base)
    elif name == "style":
        yield from in_sheet(value, base) if "(" in value else ()
    elif "/" in value and name not in ("action", "formaction"):
        yield from in_text(unescape(value) if name == "srcdoc" else value, base)
