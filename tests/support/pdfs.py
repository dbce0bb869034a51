"""PDFs written by hand, and what an extractor and a viewer make of one."""

import io

import numpy as np
import pypdfium2 as pdfium
from pypdf import PdfReader
from pypdf.generic import StreamObject

FONT = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >> >>"
HEADING = "BT /F 18 Tf 72 740 Td (Opening hours) Tj ET "


def stream(data, entries=""):
    data = data.encode("latin-1") if isinstance(data, str) else data
    return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries.encode(), len(data), data)


def form(content, entries=""):
    return stream(content, f"/Type /XObject /Subtype /Form /BBox [0 0 612 792] {entries}")


def pdf(content, *objects, resources="", page="", catalog="", trailer=""):
    """One page, which opens with HEADING. `objects` are numbered from 5."""
    bodies = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 612 792] >>",
        f"<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Resources << {FONT} {resources} >> {page} >>",
        stream(HEADING + content),
        *objects,
    ]
    file, table = b"%PDF-1.7\n", b"0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%b\nendobj\n" % (number, body.encode("latin-1") if isinstance(body, str) else body)
    size = len(bodies) + 1
    end = f"trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{len(file)}\n%%EOF\n"
    return file + b"xref\n0 %d\n" % size + table + end.encode()


def line(text, state="", at="72 700", size=12):
    return f"q BT /F {size} Tf {state} {at} Td ({text}) Tj ET Q "


def texts(body):
    """What pypdf and PDFium each extract, with the spacing evened out."""
    with pdfium.PdfDocument(body) as document:
        drawn = " ".join(page.get_textpage().get_text_range() for page in document)
    extracted = " ".join(page.extract_text() for page in PdfReader(io.BytesIO(body)).pages)
    return [" ".join(text.split()) for text in (extracted, drawn)]


def everything_in(body):
    """Every object of the file, in use or not, with its stream decoded."""
    reader = PdfReader(io.BytesIO(body))
    objects = [reader.get_object(number) for number in range(1, reader.trailer["/Size"])]
    return repr([(item, item.get_data() if isinstance(item, StreamObject) else "") for item in objects])


def picture_of(body, page=0):
    with pdfium.PdfDocument(body) as document:
        return np.array(document[page].render().to_pil().convert("RGB"), int)
