"""The parts of a content stream that carry text, and how each is written back."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pypdf.generic import DictionaryObject, NameObject

from plainview.content.formats.pdf import syntax

# The key of the marked content by which PDFium tells which run it drew.
RUN_KEY = b"PlainviewRun"
REPLACEMENT_KEYS = ("/ActualText", "/Alt", "/E")


@dataclass(frozen=True, slots=True)
class TextState:
    font: DictionaryObject | None = None
    size: float = 0
    char_spacing: float = 0
    word_spacing: float = 0


@dataclass(eq=False, slots=True)
class Run:
    """One operation that shows text. `items` are its strings and kerning, and `moves` what else it does."""

    id: int
    source: bytes
    items: tuple[bytes, ...]
    state: TextState
    moves: bytes = b""
    # Once it is split: a run for each glyph.
    glyphs: "list[Run]" = field(default_factory=list)
    # Once it is removed: the kerning that moves the pen as far as it did.
    gap: float | None = None
    text: str = ""

    @property
    def likeness(self) -> tuple[int, tuple[bytes, ...]]:
        """Equal for the copies that make a shadow, an outline or false bold."""
        return id(self.state.font), self.items

    @property
    def leaves(self) -> "list[Run]":
        return self.glyphs or [self]

    @property
    def is_cut(self) -> bool:
        return any(run.gap is not None for run in self.leaves)

    def items_by_glyph(self) -> Iterator[tuple[bytes, ...]]:
        """Nothing if the font's codes are not of one known length."""
        font = self.state.font
        width = 2 if syntax.entry(font, "/Subtype") == "/Type0" else 1
        if width == 2 and syntax.entry(font, "/Encoding") not in ("/Identity-H", "/Identity-V"):
            return
        for item in self.items:
            if syntax.is_string(item):
                codes = syntax.string_bytes(item)
                yield from ((b"<%b>" % codes[at : at + width].hex().encode(),) for at in range(0, len(codes), width))
            else:
                yield (item,)

    def probe(self) -> bytes:
        if self.glyphs:
            return b" ".join([b"", self.moves, *(run.probe() for run in self.glyphs)])
        return b" /Span <</%b %d>> BDC %b EMC " % (RUN_KEY, self.id, self.source)

    def final(self) -> bytes:
        if self.gap is None and not self.is_cut:
            return self.source
        runs = self.leaves if self.gap is None else [self]
        items = (b" ".join(run.items) if run.gap is None else b"%.3f" % run.gap for run in runs)
        return b" %b [%b] TJ " % (self.moves, b" ".join(items))


@dataclass(eq=False, slots=True)
class Replacement:
    """The start of marked content with text that extractors give in place of the glyphs in it."""

    source: bytes
    tag: bytes
    properties: DictionaryObject
    is_inline: bool
    runs: list[Run] = field(default_factory=list)
    has_graphics: bool = False
    is_dropped: bool = False

    def text(self, *keys: str) -> str:
        return " ".join(filter(None, (syntax.text_of(syntax.entry(self.properties, key)) for key in keys)))

    def drop(self) -> None:
        self.is_dropped = True
        for key in REPLACEMENT_KEYS:
            self.properties.pop(NameObject(key), None)

    def probe(self) -> bytes:
        return self.source if self.tag == b"/OC" else b" /Span BMC "

    def final(self) -> bytes:
        if self.is_dropped and self.is_inline:
            return b" %b %b BDC " % (self.tag, syntax.written(self.properties))
        return self.source
