"""Finding a page's style sheets: embedded, linked and imported, in the order of the cascade."""

import binascii
import hashlib
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urldefrag, urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from plainview.content.charset import decode_sheet
from plainview.content.css import limits
from plainview.content.css.conditions import media_matches
from plainview.content.css.page import Page, Tree
from plainview.content.css.sheet import ANONYMOUS, Import, Layer, Sheet, parse_sheet
from plainview.content.css.syntax import prepare
from plainview.content.values import Document, MissingSheetsError, Sheets

_CACHED_CHARACTERS = 8_000_000
_ENTRY_OVERHEAD = 1000


class Use(NamedTuple):
    """One place at which a sheet applies."""

    sheet: Sheet
    serial: int
    layer: Layer
    certain: bool
    owner: int  # the parent of the element that brought it in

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


class _Cache:
    """Parsed sheets by the hash of their content; the least recently used go first."""

    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[Sheet, int]] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, content: bytes, read: Callable[[], str]) -> tuple[Sheet, int]:
        """The sheet and its length."""
        key = hashlib.sha256(content).digest()
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key]
        text = read()
        if len(text) > limits.MAX_SHEET_CHARACTERS:
            raise limits.too_large(limits.MAX_SHEET_CHARACTERS, "characters")
        sheet = parse_sheet(text)
        entry = sheet, len(text) + sheet.written_out
        with self._lock:
            if self._entries.setdefault(key, entry) is entry:
                self._size += entry[1] + _ENTRY_OVERHEAD
            while self._size > _CACHED_CHARACTERS:
                self._size -= self._entries.popitem(last=False)[1][1] + _ENTRY_OVERHEAD
        return entry


_CACHE = _Cache()


def collect_sheets(page: Page, base_url: str, sheets: Sheets) -> dict[Tree, Styling]:
    """Raises MissingSheetsError with every sheet that is known to be needed and is not in `sheets`."""
    bases = [base for base in page.trees[0].named.get("base", ()) if "href" in page.attributes[base]]
    if bases:
        base_url = _resolve(base_url, page.attribute(bases[0], "href")) or base_url
    loader = _Loader(page, base_url, sheets)
    found = {tree: loader.load(tree) for tree in page.trees}
    if loader.missing:
        raise MissingSheetsError(tuple(loader.missing))
    return found


class _Loader:
    def __init__(self, page: Page, base_url: str, sheets: Sheets) -> None:
        self.missing: dict[str, None] = {}
        self._page = page
        self._base_url = base_url
        self._sheets = sheets
        self._styling = Styling()
        self._linked: dict[str, tuple[Sheet, int] | None] = {}
        self._serial = self._links = self._characters = self._selectors = 0

    def load(self, tree: Tree) -> Styling:
        self._styling = Styling()
        self._links = 0  # Each of a page's components may link the same sheet.
        preferred = ""
        for node, owner, certain in self._elements(tree):
            attributes = {name: value or "" for name, value in node.attributes.items()}
            relations = attributes.get("rel", "").lower().split()
            is_link, title = node.tag == "link", attributes.get("title", "")
            if attributes.get("type", "").partition(";")[0].strip().lower() not in ("", "text/css"):
                continue
            if is_link and ("stylesheet" not in relations or "disabled" in attributes):
                continue
            if "alternate" not in relations:
                preferred = preferred or title
            applies = media_matches(prepare(attributes.get("media", "")))
            if applies is False or (title != preferred if title else "alternate" in relations):
                continue
            place = Use(Sheet(), 0, (), certain and bool(applies), owner)
            if is_link:
                self._link(attributes.get("href", ""), (self._base_url,), place)
            else:
                self._use(_embedded(node.text()), (self._base_url,), place)
        return self._styling

    def _elements(self, tree: Tree) -> Iterator[tuple[LexborNode, int, bool]]:
        page = self._page
        for element in sorted(element for tag in ("style", "link", "noscript") for element in tree.named.get(tag, ())):
            node, owner = page.nodes[element], page.parents[element]
            if page.tags[element] == "noscript":
                # These apply for a client that runs no scripts, and often show what a script would have shown.
                if "style" in (markup := node.text(deep=False)).lower():
                    yield from ((inner, owner, False) for inner in LexborHTMLParser(markup).css("style, link"))
            elif page.tags[element] == "style" or "stylesheet" in page.attribute(element, "rel").lower():
                yield node, owner, page.tags[owner] != "noscript"

    def _link(self, reference: str, chain: tuple[str, ...], place: Use) -> None:
        url = _resolve(chain[-1], reference) if reference.strip() else ""
        if not url or url in chain[1:]:
            return
        self._links += 1
        if url not in self._linked:
            self._linked[url] = self._fetch(url)
        if max(self._links, len(self._linked)) > limits.MAX_SHEETS:
            raise limits.too_large(limits.MAX_SHEETS, "linked and imported sheets")
        if len(chain) > limits.MAX_IMPORT_DEPTH + 1:
            raise limits.too_large(limits.MAX_IMPORT_DEPTH, "levels of @import")
        if entry := self._linked[url]:
            self._use(entry, (*chain, _address_of(url, self._sheets.get(url))), place, count=False)

    def _fetch(self, url: str) -> tuple[Sheet, int] | None:
        is_data = url[:5].lower() == "data:"
        if not is_data and url not in self._sheets:
            if url.startswith(("http://", "https://")):
                self.missing[url] = None
            return None
        document = _data_document(url) if is_data else self._sheets[url]
        if not document:
            return None
        if not self._page.quirks and document.content_type.partition(";")[0].strip().lower() not in ("", "text/css"):
            return None
        label = f"{document.content_type!a}{document.content_encoding!a}".encode()
        entry = _CACHE.get(label + document.body, lambda: decode_sheet(document))
        self._count(entry)
        return entry

    def _count(self, entry: tuple[Sheet, int]) -> None:
        self._selectors += entry[0].selector_count
        self._characters += entry[1]
        if self._selectors > limits.MAX_SELECTORS:
            raise limits.too_large(limits.MAX_SELECTORS, "selectors")
        if self._characters > limits.MAX_SHEET_CHARACTERS:
            raise limits.too_large(limits.MAX_SHEET_CHARACTERS, "characters")

    def _use(self, entry: tuple[Sheet, int], chain: tuple[str, ...], place: Use, *, count: bool = True) -> None:
        if count:
            self._count(entry)
        self._serial += 1
        use = place._replace(sheet=entry[0], serial=self._serial)
        for item in use.sheet.outline:
            layer = use.full_name(item.layer if isinstance(item, Import) else item)
            self._styling.declare(layer)
            if isinstance(item, Import):
                self._link(item.url, chain, use._replace(layer=layer, certain=use.certain and item.certain))
        self._styling.uses.append(use)


def _embedded(css: str) -> tuple[Sheet, int]:
    return _CACHE.get(b"<" + css.encode(errors="replace"), lambda: css)


def _address_of(url: str, document: Document | None) -> str:
    """What a sheet's own imports are relative to: where it was found, after any redirect."""
    return document.url if document and document.url else url


def _resolve(base_url: str, reference: str) -> str:
    reference = reference.strip()
    if reference[:5].lower() == "data:":
        return reference.partition("#")[0]
    try:
        return urldefrag(urljoin(base_url, reference.replace("\\", "/"))).url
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
