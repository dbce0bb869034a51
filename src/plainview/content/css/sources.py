"""Finding a page's style sheets: embedded, linked and imported, in the order of the cascade."""

import binascii
import hashlib
import math
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urljoin

from cachetools import LRUCache, cached
from selectolax.lexbor import LexborHTMLParser, LexborNode

from plainview.content.css import limits
from plainview.content.css.conditions import media_matches
from plainview.content.css.csp import Admission, has_integrity
from plainview.content.css.sheet import ANONYMOUS, Import, Layer, Sheet, parse_sheet
from plainview.content.css.syntax import prepare
from plainview.content.decode.charset import decode_sheet
from plainview.content.decode.media import media_type
from plainview.content.values import Document, MissingSheetsError, Sheets

_CACHED_CHARACTERS = 8_000_000
_ENTRY_OVERHEAD = 1000
_SHEET_ELEMENTS = "style, link[rel~=stylesheet i]"
_POLICY_ELEMENTS = "head > meta[http-equiv=content-security-policy i]"
_SHEET_TYPES = ("", "text/css", "application/x-unknown-content-type")
# To a browser, ///host/path names a host.
_SPARE_SLASHES = re.compile(r"(?:^|(?<=^http:)|(?<=^https:))/{3,}", re.IGNORECASE)
_MENTIONS_SHEET = re.compile("<style|stylesheet", re.IGNORECASE)


class Use(NamedTuple):
    """One place at which a sheet applies."""

    sheet: Sheet
    serial: int
    layer: Layer
    certain: bool
    owner: int  # the `mem_id` of the parent of the element that brought it in

    def full_name(self, layer: Layer) -> Layer:
        return self.layer + tuple(f"{name}.{self.serial}" if name.startswith(ANONYMOUS) else name for name in layer)


@dataclass
class Styling:
    """The sheets of one tree."""

    uses: list[Use] = field(default_factory=list)
    _layers: dict[Layer, int] = field(default_factory=dict)

    def declare(self, layer: Layer) -> None:
        for size in range(1, len(layer) + 1):
            self._layers.setdefault(layer[:size], len(self._layers))

    def rank(self, layer: Layer) -> tuple[float, ...]:
        """Sorts layers from weakest to strongest. A layer's own rules beat those of the layers in it."""
        return *(self._layers[layer[:size]] for size in range(1, len(layer) + 1)), math.inf


@cached(
    LRUCache(_CACHED_CHARACTERS, getsizeof=lambda entry: entry[1] + _ENTRY_OVERHEAD),
    key=lambda content, _: hashlib.sha256(content).digest(),
    lock=threading.Lock(),
)
def _parsed(content: bytes, read: Callable[[], str]) -> tuple[Sheet, int]:
    """The sheet and its length."""
    text = read()
    if len(text) > limits.MAX_SHEET_CHARACTERS:
        raise limits.too_large(limits.MAX_SHEET_CHARACTERS, "characters")
    sheet = parse_sheet(text)
    return sheet, len(text) + sheet.written_out


class _Place(NamedTuple):
    base_url: str
    chain: tuple[str, ...]  # the sheets that led here
    layer: Layer
    certain: bool
    owner: int
    nonce: str


class SheetLoader:
    def __init__(
        self,
        tree: LexborHTMLParser,
        base_url: str,
        sheets: Sheets,
        quirks: bool,
        budget: limits.Budget,
        security_policy: str | None,
    ) -> None:
        self.admission = Admission(base_url)
        self.admission.enforce(security_policy or "")
        has_policy = security_policy is not None and tree.head and tree.head.css_first(_POLICY_ELEMENTS)
        self._selector = f"noscript, {_SHEET_ELEMENTS}" + (f", {_POLICY_ELEMENTS}" if has_policy else "")
        self._missing: dict[str, None] = {}
        self._sheets = sheets
        self._quirks = quirks
        self._budget = budget
        self._styling = Styling()
        self._linked: dict[str, Sheet | None] = {}
        self._serial = self._links = self._characters = self._selectors = 0
        base = tree.css_first("base[href]")
        self._base_url = (_resolve(base_url, base.attributes["href"] or "") if base else "") or base_url

    def load(self, roots: Iterable[LexborHTMLParser | LexborNode]) -> list[Styling]:
        """The sheets of each tree. Raises MissingSheetsError with all that are known to be needed and not given."""
        found = [self._load(root) for root in roots]
        if self._missing:
            raise MissingSheetsError(tuple(self._missing))
        return found

    def _load(self, root: LexborHTMLParser | LexborNode) -> Styling:
        self._styling = Styling()
        self._links = 0  # Each of a page's components may link the same sheet.
        preferred = ""
        for node, owner, certain in _sheet_elements(root, self._selector):
            attributes = {name: value or "" for name, value in node.attributes.items()}
            if node.tag == "meta":
                self.admission.enforce(attributes.get("content", ""))
                continue
            is_link, title = node.tag == "link", attributes.get("title", "")
            if not _is_css(attributes.get("type", "")) or (is_link and "disabled" in attributes):
                continue
            is_alternate = "alternate" in attributes.get("rel", "").lower().split()
            preferred = preferred or ("" if is_alternate else title)
            applies = media_matches(prepare(attributes["media"])) if "media" in attributes else True
            if applies is False or (title != preferred if title else is_alternate):
                continue
            place = _Place(self._base_url, (), (), certain and bool(applies), owner, attributes.get("nonce", ""))
            if is_link:
                self._link(attributes.get("href", ""), place, attributes.get("integrity", ""))
            elif self.admission.allows_embedded(css := node.text(), place.nonce):
                self._use(self._count(_embedded(css)), place)
        return self._styling

    def _link(self, reference: str, place: _Place, integrity: str = "") -> None:
        url = _resolve(place.base_url, reference) if reference.strip() else ""
        if not url or url in place.chain or not self.admission.allows_link(url, place.nonce):
            return
        self._links += 1
        if url not in self._linked:
            self._linked[url] = self._fetch(url)
        if max(self._links, len(self._linked)) > limits.MAX_SHEETS:
            raise limits.too_large(limits.MAX_SHEETS, "linked and imported sheets")
        if len(place.chain) > limits.MAX_IMPORT_DEPTH:
            raise limits.too_large(limits.MAX_IMPORT_DEPTH, "levels of @import")
        document = self._sheets.get(url)
        if (sheet := self._linked[url]) and (not document or has_integrity(document, integrity)):
            # Its own imports are relative to where it was found, after any redirect.
            self._use(sheet, place._replace(base_url=(document and document.url) or url, chain=(*place.chain, url)))

    def _fetch(self, url: str) -> Sheet | None:
        is_data = url[:5].lower() == "data:"
        if not is_data and url not in self._sheets:
            if url.startswith(("http://", "https://")):
                self._missing[url] = None
            return None
        document = _data_document(url) if is_data else self._sheets[url]
        if not document or not (self._quirks or media_type(document.content_type).essence in _SHEET_TYPES):
            return None
        label = f"{document.content_type!a}{document.content_encoding!a}".encode()
        return self._count(_parsed(label + document.body, lambda: decode_sheet(document)))

    def _count(self, entry: tuple[Sheet, int]) -> Sheet:
        sheet, characters = entry
        self._selectors += sheet.selector_count
        self._characters += characters
        if self._selectors > limits.MAX_SELECTORS:
            raise limits.too_large(limits.MAX_SELECTORS, "selectors")
        if self._characters > limits.MAX_SHEET_CHARACTERS:
            raise limits.too_large(limits.MAX_SHEET_CHARACTERS, "characters")
        return sheet

    def _use(self, sheet: Sheet, place: _Place) -> None:
        self._serial += 1
        self._budget.spend(50 + 20 * len(sheet.outline))
        use = Use(sheet, self._serial, place.layer, place.certain, place.owner)
        for item in sheet.outline:
            layer = use.full_name(item.layer if isinstance(item, Import) else item)
            self._styling.declare(layer)
            if isinstance(item, Import):
                self._link(item.url, place._replace(layer=layer, certain=place.certain and item.certain))
        self._styling.uses.append(use)


def _sheet_elements(root: LexborHTMLParser | LexborNode, selector: str) -> Iterator[tuple[LexborNode, int, bool]]:
    """Each element that bears on the sheets, the `mem_id` of its parent, and whether it applies for every client."""
    for node in root.css(selector):
        parent = node.parent
        owner = parent.mem_id if parent else 0
        if node.tag != "noscript":
            yield node, owner, not parent or parent.tag != "noscript"
        elif _MENTIONS_SHEET.search(markup := node.text(deep=False)):
            # These apply for a client that runs no scripts, and often show what a script would have shown.
            yield from ((inner, owner, False) for inner in LexborHTMLParser(markup).css(_SHEET_ELEMENTS))


def _is_css(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower() in ("", "text/css")


def _embedded(css: str) -> tuple[Sheet, int]:
    return _parsed(b"<" + css.encode(errors="replace"), lambda: css)


def _resolve(base_url: str, reference: str) -> str:
    reference = reference.strip()
    if reference[:5].lower() == "data:":
        return reference.partition("#")[0]
    try:
        return urljoin(base_url, _SPARE_SLASHES.sub("//", reference.replace("\\", "/"))).partition("#")[0]
    except ValueError:
        return ""


def _data_document(url: str) -> Document | None:
    header, _, payload = url[5:].partition(",")
    body = unquote_to_bytes(payload)
    if header.lower().endswith(";base64"):
        try:
            body = binascii.a2b_base64(body + b"==")
        except binascii.Error:
            return None
    return Document(body, header.removesuffix(";base64") or "text/plain")
