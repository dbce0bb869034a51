"""Asks PDFium where each run and each glyph of a page lands, and for pictures of the page without some of them."""

import ctypes
import math
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as api
from numpy.typing import NDArray

from plainview.content.formats.pdf.glyphs import NO_BOX, Box, Boxes, Characters, Placed
from plainview.content.formats.pdf.runs import RUN_KEY, Run
from plainview.content.values import UnreadableError

_PIXELS_PER_POINT = 1.5
_MAX_PIXELS = 12e6

type Pixels = NDArray[np.uint8]


def _by_address(function: Any, result: Any, outputs: int = 0) -> Any:
    """A function of a text page and an index that takes and gives pointers as numbers, which is quicker."""
    prototype = ctypes.PYFUNCTYPE(result, ctypes.c_void_p, ctypes.c_int, *[ctypes.c_void_p] * outputs)
    return ctypes.cast(function, prototype)


_CODE_AT = _by_address(api.FPDFText_GetUnicode, ctypes.c_uint)
_OBJECT_AT = _by_address(api.FPDFText_GetTextObject, ctypes.c_void_p)
_BOX_AT = _by_address(api.FPDFText_GetCharBox, ctypes.c_int, outputs=4)


def run_id(handle: Any) -> int | None:
    mark = api.FPDFPageObj_GetMark(handle, max(api.FPDFPageObj_CountMarks(handle) - 1, 0))
    found = ctypes.c_int()
    return found.value if mark and api.FPDFPageObjMark_GetParamIntValue(mark, RUN_KEY, found) else None


class Drawing:
    def __init__(self, page: pdfium.PdfPage, runs: Sequence[Run]) -> None:
        page.set_rotation(0)
        self._page = page
        self._runs = runs
        left, bottom, right, top = page.get_bbox()
        self.scale = min(_PIXELS_PER_POINT, math.sqrt(_MAX_PIXELS / max((right - left) * (top - bottom), 1)))
        self.width, self.height = (math.ceil(side * self.scale) for side in page.get_size())
        self._left, self._top = left, top
        self._floats = [ctypes.c_float() for _ in range(4)]
        self._channels = [ctypes.c_uint() for _ in range(4)]
        self.placed: dict[int, Placed] = {}
        self.pictures: list[Box] = []
        count = api.FPDFPage_CountObjects(page)
        self._walk((api.FPDFPage_GetObject(page, index) for index in range(count)), pdfium.PdfMatrix())

    def characters(self) -> Characters:
        """PDFium leaves out runs that have no width, and copies of the run before."""
        text_page = self._page.get_textpage()
        raw, count = _address(text_page.raw), text_page.count_chars()
        codes = np.fromiter(map(_CODE_AT, repeat(raw), range(count)), np.uint32, count)
        numbers = {address: number for number, address in enumerate(self.placed)}
        owners = np.fromiter(map(numbers.get, map(_OBJECT_AT, repeat(raw), range(count)), repeat(-1)), np.intp, count)
        boxes = self._char_boxes(raw, count)
        text_page.close()
        return Characters(list(self.placed.values()), codes, owners, boxes)

    def render(self, without: Iterable[Placed] = ()) -> Pixels:
        handles = [placed.handle for placed in without]
        for handle in handles:
            api.FPDFPageObj_SetIsActive(handle, False)
        bitmap = self._page.render(scale=self.scale, may_draw_forms=False, force_bitmap_format=api.FPDFBitmap_BGR)
        for handle in handles:
            api.FPDFPageObj_SetIsActive(handle, True)
        pixels: Pixels = bitmap.to_numpy()
        return pixels

    def _char_boxes(self, text_page: int, count: int) -> Boxes:
        """What `_box` gives, for all of a page's characters at once."""
        sides = np.zeros((4, count))
        left, top, right, bottom = (range(row.ctypes.data, row.ctypes.data + row.nbytes, 8) for row in sides)
        deque(map(_BOX_AT, repeat(text_page), range(count), left, right, bottom, top), maxlen=0)
        is_finite = np.isfinite(sides).all(axis=0)
        sides[::2] -= self._left
        sides[1::2] = self._top - sides[1::2]
        return np.where(is_finite, sides * self.scale, 0)

    def _walk(self, handles: Iterable[Any], matrix: pdfium.PdfMatrix) -> None:
        for handle in handles:
            kind = api.FPDFPageObj_GetType(handle)
            if kind == api.FPDF_PAGEOBJ_TEXT:
                self.placed[_address(handle)] = self._place(handle, matrix)
            elif kind == api.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append(self._bounds(handle, matrix))
            elif kind == api.FPDF_PAGEOBJ_FORM:
                inside = (api.FPDFFormObj_GetObject(handle, at) for at in range(api.FPDFFormObj_CountObjects(handle)))
                self._walk(inside, _matrix(handle).multiply(matrix))

    def _place(self, handle: Any, outer: pdfium.PdfMatrix) -> Placed:
        index = run_id(handle)
        if index is None or not 0 <= index < len(self._runs):
            raise UnreadableError("unreadable", "the PDF is broken: readers would disagree on what text it has")
        run = self._runs[index]
        m = _matrix(handle).multiply(outer)
        api.FPDFTextObj_GetFontSize(handle, size := self._floats[0])
        em = abs(size.value * (m.a * m.d - m.b * m.c)) / (math.hypot(m.a, m.b) or 1)
        api.FPDFPageObj_GetFillColor(handle, *self._channels)
        red, green, blue, alpha = (channel.value for channel in self._channels)
        mode = api.FPDFTextObj_GetTextRenderMode(handle)
        return Placed(run, handle, self._bounds(handle, outer), mode, em, (blue, green, red, alpha))

    def _bounds(self, handle: Any, matrix: pdfium.PdfMatrix) -> Box:
        api.FPDFPageObj_GetBounds(handle, *self._floats)
        return self._box(*matrix.on_rect(*(side.value for side in self._floats)))

    def _box(self, left: float, bottom: float, right: float, top: float) -> Box:
        if not math.isfinite(left + bottom + right + top):
            return NO_BOX
        scale, x, y = self.scale, self._left, self._top
        return (left - x) * scale, (y - top) * scale, (right - x) * scale, (y - bottom) * scale


def has_own_font(placed: Placed) -> bool:
    return bool(api.FPDFFont_GetIsEmbedded(api.FPDFTextObj_GetFont(placed.handle)))


def _matrix(handle: Any) -> pdfium.PdfMatrix:
    api.FPDFPageObj_GetMatrix(handle, matrix := api.FS_MATRIX())
    return pdfium.PdfMatrix.from_raw(matrix)


def _address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0
