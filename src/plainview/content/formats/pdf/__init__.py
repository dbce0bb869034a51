"""Cleans a PDF. pypdf reads and edits its objects, and PDFium, the renderer in Chromium, says what shows."""

import contextlib
import io
import logging
import threading

import pypdfium2 as pdfium
import pypdfium2.raw as api
from pypdf import PdfReader, PdfWriter
from pypdf.errors import LimitReachedError, PyPdfError

from plainview.content.formats.mime import Cleaner
from plainview.content.formats.pdf.banner import add_banner
from plainview.content.formats.pdf.content import Contents
from plainview.content.formats.pdf.labels import Labels
from plainview.content.formats.pdf.pages import clean_pages
from plainview.content.formats.pdf.runs import Replacement
from plainview.content.formats.pdf.specimen import saved
from plainview.content.formats.pdf.survey import Survey
from plainview.content.inspection import Inspection
from plainview.content.limits import MAX_PDF_PAGES
from plainview.content.values import UnreadableError

# pypdf meets an object of the wrong type with whichever of these comes first.
_DAMAGE = (PyPdfError, pdfium.PdfiumError, ValueError, TypeError, LookupError, AttributeError, RuntimeError)
# PDFium is not safe in threads.
_LOCK = threading.RLock()

# It would otherwise print every flaw that it mends.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def clean_pdf(inspection: Inspection, body: bytes, clean: Cleaner, where: str) -> bytes:
    """`body` itself if nothing has to change. `clean` is called for each attached file."""
    try:
        with _LOCK, _open(body) as original:
            return _clean(inspection, body, original, clean, where)
    except LimitReachedError as error:
        raise UnreadableError("too-large", f"the PDF is past a limit of its reader: {_cause(error)}") from error
    except (*_DAMAGE, ArithmeticError, AssertionError) as error:
        raise UnreadableError("unreadable", f"the PDF is broken: {_cause(error)}") from error


def page_count(body: bytes) -> int:
    """0 if the file can't be opened. Raises UnreadableError past the limit, or if it needs a password."""
    with contextlib.suppress(pdfium.PdfiumError), _LOCK, _open(body) as document:
        return len(document)
    return 0


def _cause(error: Exception) -> str:
    """Its message may quote the file, and a refusal is read by the agent."""
    return "its objects can't be read" if isinstance(error, pdfium.PdfiumError) else type(error).__name__


def _open(body: bytes) -> pdfium.PdfDocument:
    try:
        document = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        if error.err_code in (api.FPDF_ERR_PASSWORD, api.FPDF_ERR_SECURITY):
            raise UnreadableError("unreadable", "the PDF is encrypted, and needs a password or a key") from error
        raise
    if (count := len(document)) > MAX_PDF_PAGES:
        document.close()
        raise UnreadableError("too-large", f"the PDF has {count:,} pages, more than the limit of {MAX_PDF_PAGES:,}")
    return document


def _clean(inspection: Inspection, body: bytes, original: pdfium.PdfDocument, clean: Cleaner, where: str) -> bytes:
    first_finding = len(inspection.findings)
    reader = PdfReader(io.BytesIO(body))
    if len(reader.pages) != len(original):
        raise UnreadableError("unreadable", "the PDF is broken: readers would disagree on what pages it has")
    changed = Labels(inspection, clean, where).clean(reader.trailer, body)
    writer = PdfWriter(clone_from=reader)
    contents = Contents(writer)
    contents.attach()
    survey = Survey(writer, contents)
    survey.look(range(len(original)))
    # If PDFium finds other things in the file than in pypdf's copy, the client gets the copy: that was inspected.
    changed |= survey.object_counts != [_object_count(original, index) for index in range(len(original))]
    unmarked = clean_pages(inspection, contents, survey, where)
    for index, findings in unmarked.items():
        if mark := inspection.mark_for(inspection.findings[first_finding:] if index == 0 else findings):
            add_banner(writer.pages[index], contents.pages[index], mark)
            changed = True
    if not (changed or _is_edited(contents)):
        return body
    contents.store(probe=False)
    # A copy has only the objects that are still in use.
    result = PdfWriter(clone_from=PdfReader(io.BytesIO(saved(writer))))
    result.pdf_header = max(reader.pdf_header if reader.pdf_header.startswith("%PDF-") else "", "%PDF-1.4")
    return saved(result)


def _object_count(document: pdfium.PdfDocument, index: int) -> int:
    page = document[index]
    count: int = api.FPDFPage_CountObjects(page)
    page.close()
    return count


def _is_edited(contents: Contents) -> bool:
    parts = (part for content in (*contents.pages, *contents.forms.values()) for part in content.parts)
    is_cut = any(run.gap is not None for run in contents.runs)
    return is_cut or any(isinstance(part, Replacement) and part.is_dropped for part in parts)
