"""The XML parts of an Office file, and the pieces of text in them."""

import math
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

from lxml import etree

from plainview.content.formats.office.archive import broken, member_name

type Element = etree._Element

# OpenDocument's list of members, which old programs wrote without its namespace.
MANIFEST = "meta-inf/manifest.xml"
_XML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<|(?:\xff\xfe)?(?:\s\0)*<\0|(?:\xfe\xff)?(?:\0\s)*\0<")
# Shorter ones say nothing, and a sheet has millions.
_TEXTS = etree.XPath("descendant::text()[string-length() > 11]")
_VALUES = etree.XPath("descendant-or-self::*/@*[string-length() > 11]")
_ASIDES = etree.XPath("//comment() | //processing-instruction()")
# Formulas and other parts refer to these by name.
_NAMED = frozenset({"sheet", "table", "tableColumn", "definedName", "style"})


class Piece(NamedTuple):
    """`hidden` says why a person would not see it, or is empty."""

    text: str
    write: Callable[[str], None]
    hidden: str = ""


class Paragraph(NamedTuple):
    """A "value" is that of a cell on which formulas may depend. A "name" is a label that must not be changed."""

    place: str
    pieces: list[Piece]
    kind: Literal["text", "value", "label", "name"] = "text"


# A tab or a line break.
GAP = Piece(" ", lambda _: None)


class Part:
    """Remembers which of its texts a reader has taken, so that all the others can be read as labels."""

    def __init__(self, name: str, root: Element) -> None:
        self.name = name
        self.root = root
        self.kind = local(root)
        self.is_changed = False
        self._taken: set[tuple[Element, str]] = set()

    def take(self, element: Element, slot: str = "text") -> str:
        """`slot` is "text", "tail" or "@" and the key of an attribute."""
        self._taken.add((element, slot))
        return (element.get(slot[1:]) if slot[0] == "@" else getattr(element, slot)) or ""

    def is_taken(self, element: Element, slot: str = "text") -> bool:
        return (element, slot) in self._taken

    def piece(self, element: Element, hidden: str = "", slot: str = "text") -> Piece:
        return Piece(self.take(element, slot), partial(self.write, element, slot), hidden)

    def write(self, element: Element, slot: str, text: str) -> None:
        self.is_changed = True
        if slot[0] == "@":
            element.set(slot[1:], text)
        else:
            setattr(element, slot, text)

    def labels(self) -> Iterator[Paragraph]:
        """Metadata, alternative text, field codes, deleted text, a chart's copy of its data, and all else."""
        texts, values, asides = (_found(path, self.root) for path in (_TEXTS, _VALUES, _ASIDES))
        slots = [(text.getparent(), "tail" if text.is_tail else "text") for text in texts]
        slots += [(value.getparent(), f"@{value.attrname}") for value in values]
        for element, slot in slots + [(aside, "text") for aside in asides]:
            if not self.is_taken(element, slot):
                is_name = local(element) in _NAMED and slot.endswith("name")
                yield Paragraph(self.name, [self.piece(element, slot=slot)], "name" if is_name else "label")

    def written(self) -> bytes:
        return etree.tostring(self.root.getroottree(), encoding="UTF-8", xml_declaration=True)


class Package:
    """Parts are known by their root element, whatever they are called."""

    def __init__(self, members: dict[str, bytes]) -> None:
        self.members = members
        self.parts = {
            name: Part(name, root) for name, data in members.items() if (root := parse(name, data)) is not None
        }
        self._links: dict[str, dict[str, str]] = {}

    def of_kind(self, *kinds: str) -> list[Part]:
        return [part for part in self.parts.values() if part.kind in kinds]

    def root(self, kind: str) -> Element | None:
        return next((part.root for part in self.of_kind(kind)), None)

    def links(self, part: Part) -> dict[str, str]:
        """The names of the members that it refers to, by the id of the relationship."""
        if part.name not in self._links:
            folder, name = posixpath.split(part.name)
            listed = self.parts.get(posixpath.join(folder, "_rels", f"{name}.rels"))
            self._links[part.name] = {
                link.get("Id", ""): member_name(link.get("Target", ""), part.name)
                for link in children(listed.root if listed else None, "Relationship")
            }
        return self._links[part.name]

    def linked(self, part: Part, *kinds: str) -> list[Part]:
        found = (self.parts.get(name) for name in self.links(part).values())
        return [other for other in found if other and other.kind in kinds]

    def target(self, part: Part, element: Element) -> str:
        """The name of the member that an element refers to."""
        ids = (str(value) for key, value in element.items() if str(key).endswith(("}id", "}embed")))
        return self.links(part).get(next(ids, ""), "")


def parse(name: str, data: bytes) -> Element | None:
    """None if the member is no XML, or is a page or a picture. Its name does not tell, since a part may have any."""
    must_parse = name.endswith((".xml", ".rels")) and bool(data.strip()) and name != MANIFEST
    if not (must_parse or _XML_START.match(data)):
        return None
    try:
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError as error:
        if must_parse:
            raise broken("a part of it is not well-formed XML") from error
        return None
    if local(root).lower() in ("html", "svg") and not must_parse:
        return None
    declarations: Any = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise broken("a part of it declares entities, which the format does not allow")
    return root


def _found(path: etree.XPath, root: Element) -> Any:
    return path(root)


def local(element: Element) -> str:
    """Its name without the namespace, which differs between the editions of a format. Empty for a comment."""
    tag: object = element.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def children(element: Element | None, *names: str) -> list[Element]:
    return [] if element is None else list(element.iterchildren(*(f"{{*}}{name}" for name in names or ["*"])))


def descendants(element: Element | None, *names: str) -> Iterator[Element]:
    return iter(()) if element is None else element.iter(*(f"{{*}}{name}" for name in names))


def child(element: Element | None, *path: str) -> Element | None:
    for name in path:
        element = None if element is None else next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def first(elements: Iterable[Element | None]) -> Element | None:
    return next((element for element in elements if element is not None), None)


def attribute(element: Element | None, name: str = "val") -> str:
    """In whichever namespace. Empty if there is none."""
    items = () if element is None else element.items()
    return next((str(value).strip() for key, value in items if str(key).rpartition("}")[2] == name), "")


def number(text: str, default: float = 0) -> float:
    try:
        return value if math.isfinite(value := float(text)) else default
    except ValueError:
        return default


def is_true(text: str) -> bool:
    return text in ("1", "true", "on")


def is_false(text: str) -> bool:
    return text in ("0", "false", "off")
