"""Puts a mark on a strip that is added above a page, so that it is read first and covers nothing."""

import textwrap

from pypdf import PageObject
from pypdf.generic import DictionaryObject, NameObject, RectangleObject

from plainview.content.formats.pdf import syntax
from plainview.content.formats.pdf.content import Content

_FONT = "/PlainviewMark"
_COLUMNS = 84
_EMS_ACROSS = 60
_LEADING = 1.3


def add_banner(page: PageObject, content: Content, mark: str) -> None:
    left, bottom, right, top = _visible_box(page)
    turn = page.rotation // 90 % 4
    width = top - bottom if turn % 2 else right - left
    size = width / _EMS_ACROSS
    lines = textwrap.wrap(mark, _COLUMNS, break_on_hyphens=False)
    height = size * (_LEADING * len(lines) + 1)
    # For each way that a viewer turns the page: where its top left corner is, and the box with the strip.
    matrix, box = (
        ((1, 0, 0, 1, left, top), (left, bottom, right, top + height)),
        ((0, 1, -1, 0, left, bottom), (left - height, bottom, right, top)),
        ((-1, 0, 0, -1, right, bottom), (left, bottom - height, right, top)),
        ((0, -1, 1, 0, right, top), (left, bottom, right + height, top)),
    )[turn]
    text = b" T* ".join(b"<%b> Tj" % f"{line} ".encode("cp1252").hex().encode() for line in lines)
    content.parts[:0] = [
        b"q %f %f %f %f %f %f cm 0.7 0 0 rg 0 0 %f %f re f 1 g\n" % (*matrix, width, height),
        b"BT %b %f Tf %f TL %f %f Td " % (_FONT.encode(), size, size * _LEADING, size, height - 1.5 * size),
        text + b" ET Q\n",
        # The page can neither paint over the strip nor restore its way out of this clip.
        b"%f %f %f %f re W n " % (left, bottom, right - left, top - bottom) + b"q " * content.underflow,
    ]
    page.mediabox = page.cropbox = RectangleObject(box)
    _child(_child(page, "/Resources"), "/Font")[NameObject(_FONT)] = syntax.dictionary(
        Type=NameObject("/Font"),
        Subtype=NameObject("/Type1"),
        BaseFont=NameObject("/Helvetica-Bold"),
        Encoding=NameObject("/WinAnsiEncoding"),
    )


def _visible_box(page: PageObject) -> tuple[float, float, float, float]:
    boxes = [[float(side) for side in box] for box in (page.mediabox, page.cropbox)]
    xs, ys = (sorted(side for box in boxes for side in box[axis::2]) for axis in (0, 1))
    return xs[1], ys[1], xs[2], ys[2]


def _child(parent: DictionaryObject, key: str) -> DictionaryObject:
    child = syntax.entry(parent, key)
    if not isinstance(child, DictionaryObject):
        child = parent[NameObject(key)] = DictionaryObject()
    return child
