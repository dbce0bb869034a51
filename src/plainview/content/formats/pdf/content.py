"""Reads the content streams of pages, and of the forms that they draw, into runs of text and what lies between."""

import re
import zlib
from dataclasses import dataclass, field, replace

from pypdf import PageObject, PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, StreamObject

from plainview.content.formats.pdf import syntax
from plainview.content.formats.pdf.runs import REPLACEMENT_KEYS, Replacement, Run, TextState
from plainview.content.limits import MAX_PDF_CONTENT_BYTES, MAX_PDF_FORM_DEPTH
from plainview.content.values import UnreadableError

_SHOWING = frozenset({b"Tj", b"TJ", b"'", b'"'})
_PAINTING = frozenset({b"f", b"f*", b"F", b"B", b"B*", b"b", b"b*", b"S", b"s", b"sh", b"ID", b"Do"})
# Viewers skip what they do not know, and so must we, but not where a sentence would pass unread.
_SENTENCE = re.compile(rb"\s*+\((?:[A-Za-z]++[^A-Za-z()]{1,2}){4}")
_WITH_OPERANDS = _SHOWING | {b"Tf", b"Tc", b"Tw", b"Do", b"BDC"}


@dataclass(eq=False)
class Content:
    stream: StreamObject
    parts: list[bytes | Run | Replacement] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    forms: "dict[Content, None]" = field(default_factory=dict)
    # Bytes that a viewer interprets to draw it, with its forms as often as they are drawn.
    weight: int = 0
    # How many more states it restores than it saved.
    underflow: int = 0

    def with_forms(self) -> "list[Content]":
        found, seen = [self], {self}
        for content in found:
            found += [form for form in content.forms if form not in seen]
            seen.update(content.forms)
        return found

    def source(self, *, probe: bool) -> bytes:
        return b"".join(p if isinstance(p, bytes) else p.probe() if probe else p.final() for p in self.parts)


class Contents:
    """The content of a whole document. Each page is given one stream of its own."""

    def __init__(self, writer: PdfWriter) -> None:
        self.runs: list[Run] = []
        self.forms: dict[int, Content] = {}
        self._writer = writer
        self._weight = 0
        self.pages = [self._page(page) for page in writer.pages]

    def new_run(self, source: bytes, items: tuple[bytes, ...], state: TextState, moves: bytes = b"") -> Run:
        self.runs.append(run := Run(len(self.runs), source, items, state, moves))
        return run

    def split(self, run: Run) -> bool:
        """Give each glyph of the run a run of its own, if its font allows."""
        run.glyphs = [self.new_run(b"[%b] TJ" % b" ".join(items), items, run.state) for items in run.items_by_glyph()]
        return bool(run.glyphs)

    def store(self, *, probe: bool) -> None:
        """Write the streams into the document: with every run marked, or as they are to be delivered."""
        for content in (*self.pages, *self.forms.values()):
            set_data(content.stream, content.source(probe=probe), compress=not probe)

    def charge(self, size: int) -> None:
        self._weight += size
        if self._weight > MAX_PDF_CONTENT_BYTES:
            limit = MAX_PDF_CONTENT_BYTES >> 20
            raise UnreadableError("too-large", f"the PDF's pages draw more than the limit of {limit} MiB of content")

    def _page(self, page: PageObject) -> Content:
        listed = syntax.entry(page, "/Contents")
        sources = []
        for stream in (item.get_object() for item in listed) if isinstance(listed, ArrayObject) else [listed]:
            if isinstance(stream, StreamObject):
                sources.append(stream.get_data())
                self.charge(len(sources[-1]))
        content = Content(StreamObject())
        _Reader(self, content, (syntax.entry(page, "/Resources"),), TextState()).read(b"\n".join(sources))
        return content

    def attach(self) -> None:
        """Put each page's stream in place of those that it was read from."""
        for page, content in zip(self._writer.pages, self.pages, strict=True):
            page[NameObject("/Contents")] = self._writer._add_object(content.stream)


def set_data(stream: StreamObject, data: bytes, *, compress: bool = True) -> None:
    """pypdf's own method refuses a stream with any filter but Flate."""
    for key in ("/Filter", "/DecodeParms", "/Params", "/DL"):
        stream.pop(NameObject(key), None)
    if compress:
        stream[NameObject("/Filter")] = NameObject("/FlateDecode")
    StreamObject.set_data(stream, zlib.compress(data) if compress else data)
    stream.decoded_self = None


class _Reader:
    """`resources` are those of the stream, then those of whatever draws it."""

    def __init__(self, contents: Contents, content: Content, resources: tuple[object, ...], state: TextState) -> None:
        self._contents = contents
        self._content = content
        self._resources = resources
        self._state = state
        self._saved: list[TextState] = []
        self._named: dict[tuple[str, bytes], DictionaryObject | None] = {}
        # For each open stretch of marked content, the innermost replacement that is in force.
        self._marked: list[Replacement | None] = [None]

    def read(self, source: bytes) -> None:
        parts, copied = self._content.parts, 0
        for operator, start, end in syntax.operations(source):
            if operator in _PAINTING and (replacement := self._marked[-1]):
                replacement.has_graphics = True
            if not operator.isascii() and _SENTENCE.match(source, start, end):
                raise UnreadableError("unreadable", "the PDF is broken: it has text that no operation draws")
            if operator not in _WITH_OPERANDS:
                self._nest(operator)
            elif part := self._apply(operator, syntax.tokens(source[start : end - len(operator)]), source[start:end]):
                parts += source[copied:start], part
                copied = end
        parts.append(source[copied:])
        self._content.weight += len(source)

    def _nest(self, operator: bytes) -> None:
        if operator == b"q":
            self._saved.append(self._state)
        elif operator == b"Q" and self._saved:
            self._state = self._saved.pop()
        elif operator == b"Q":
            self._content.underflow += 1
        elif operator == b"BMC":
            self._marked.append(self._marked[-1])
        elif operator == b"EMC" and len(self._marked) > 1:
            self._marked.pop()

    def _apply(self, operator: bytes, operands: list[bytes], source: bytes) -> Run | Replacement | None:
        if operator in _SHOWING:
            return self._show(operator, operands, source)
        if operator == b"BDC":
            replacement = self._replacement(operands, source)
            self._marked.append(replacement or self._marked[-1])
            return replacement
        if operator == b"Tf" and len(operands) >= 2:
            font = self._resource("/Font", operands[-2])
            self._state = replace(self._state, font=font, size=syntax.number(operands[-1]))
        elif operator == b"Tc" and operands:
            self._state = replace(self._state, char_spacing=syntax.number(operands[-1]))
        elif operator == b"Tw" and operands:
            self._state = replace(self._state, word_spacing=syntax.number(operands[-1]))
        elif operator == b"Do":
            # Readers disagree on which of several names counts.
            for name in operands:
                self._draw(self._resource("/XObject", name))
        return None

    def _show(self, operator: bytes, operands: list[bytes], source: bytes) -> Run | None:
        strings = tuple(filter(syntax.is_string, operands))
        if not strings:
            return None
        moves = b"T*" if operator == b"'" else b""
        if operator == b'"' and len(operands) == 3:
            word, char = map(syntax.number, operands[:2])
            self._state = replace(self._state, word_spacing=word, char_spacing=char)
            moves = b"%f Tw %f Tc T*" % (word, char)
        is_array = operator == b"TJ" and operands[0] == b"[" and operands[-1] == b"]" and operands.count(b"[") == 1
        if len(strings) > 1 and not is_array:
            raise UnreadableError("unreadable", "the PDF is broken: a text operation has operands to spare")
        run = self._contents.new_run(source, tuple(operands[1:-1]) if is_array else strings, self._state, moves)
        self._content.runs.append(run)
        if replacement := self._marked[-1]:
            replacement.runs.append(run)
        return run

    def _replacement(self, operands: list[bytes], source: bytes) -> Replacement | None:
        if len(operands) < 2 or operands[1:3] == [b"<<", b"/MCID"] and len(operands) == 5:  # noqa: RUF021
            return None
        is_inline = operands[1] == b"<<"
        properties = syntax.value(b" ".join(operands[1:])) if is_inline else self._resource("/Properties", operands[1])
        if isinstance(properties, DictionaryObject) and any(key in properties for key in REPLACEMENT_KEYS):
            return Replacement(source, operands[0], properties, is_inline)
        return None

    def _draw(self, form: DictionaryObject | None) -> None:
        # Some extractors take whatever is not an image for a form.
        if not isinstance(form, StreamObject) or syntax.entry(form, "/Subtype") == "/Image":
            return
        if content := self._contents.forms.get(id(form)):
            self._contents.charge(content.weight)
        elif len(self._resources) > MAX_PDF_FORM_DEPTH:
            raise UnreadableError("too-large", f"the PDF's forms are nested more than {MAX_PDF_FORM_DEPTH} deep")
        else:
            content = self._contents.forms[id(form)] = Content(form)
            self._contents.charge(len(source := form.get_data()))
            resources = (syntax.entry(form, "/Resources"), *self._resources)
            _Reader(self._contents, content, resources, self._state).read(source)
        self._content.forms[content] = None
        self._content.weight += content.weight

    def _resource(self, kind: str, name: bytes) -> DictionaryObject | None:
        if (kind, name) not in self._named:
            self._named[kind, name] = self._look_up(kind, name)
        return self._named[kind, name]

    def _look_up(self, kind: str, name: bytes) -> DictionaryObject | None:
        key = str(syntax.value(name)) if name.startswith(b"/") else ""
        found = (syntax.entry(resources, kind, key) for resources in self._resources)
        return next((item for item in found if isinstance(item, DictionaryObject)), None)
