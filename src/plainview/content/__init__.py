"""Bytes and a media type in; clean bytes and findings out."""

from plainview.content.halves import Halves
from plainview.content.limits import HALVED_BYTES
from plainview.content.values import Cleaned, Concealed, Document, Settings, Sheets

__all__ = ["HALVED_BYTES", "Halves", "clean", "count_pdf_pages", "locate_hidden", "prepare"]

# `cleaner` is imported in each function, so that code which needs only the values does not load the parsers.


def clean(
    document: Document,
    settings: Settings,
    sheets: Sheets,
    halves: Halves | None = None,
    concealed: Concealed | None = None,
) -> Cleaned:
    """Withhold what a person would not see in the document, and flag what gives orders.

    Raises UnreadableError if the body must not be delivered, and MissingSheetsError to ask for more `sheets`.
    `halves`, and `concealed` from `locate_hidden` for the same document, only save time.
    """
    from plainview.content import cleaner

    return cleaner.clean(document, settings, sheets, halves or Halves(), concealed)


def count_pdf_pages(document: Document) -> int:
    """0 if the body is no PDF that can be opened. Raises UnreadableError as `clean` would."""
    from plainview.content.decode.codings import decompress
    from plainview.content.formats.pdf import page_count

    return page_count(decompress(document.body, document.content_encoding))


def locate_hidden(document: Document, settings: Settings, sheets: Sheets, halves: Halves) -> Concealed | None:
    """The half of `clean` that depends on style, or None if the document has no halves. Raises as `clean` does."""
    from plainview.content import cleaner

    return cleaner.locate_hidden(document, settings, sheets, halves)


def prepare(document: Document, settings: Settings, halves: Halves) -> None:
    """Do the other half now, and keep it in `halves` for the next call of `clean`."""
    from plainview.content import cleaner

    cleaner.prepare(document, settings, halves)
