"""Bytes and a media type in; clean bytes and findings out."""

from plainview.content.values import Cleaned, Concealed, Document, Settings, Sheets

__all__ = ["HALVED_BYTES", "clean", "count_pdf_pages", "locate_hidden", "prepare"]

# The sizes of page that have halves. A shorter one is not worth two processes, and a longer one would keep both busy.
HALVED_BYTES = range(16_000, 2_000_000)

# `whole` is imported in each function, so that code which needs only the values does not load the parsers.


def clean(document: Document, settings: Settings, sheets: Sheets, concealed: Concealed | None = None) -> Cleaned:
    """Withhold what a person would not see in the document, and flag what gives orders.

    Raises UnreadableError if the body must not be delivered, and MissingSheetsError to ask for more `sheets`.
    `concealed` is what `locate_hidden` returned for the same document, and only saves time.
    """
    from plainview.content import whole

    return whole.clean(document, settings, sheets, concealed)


def count_pdf_pages(document: Document) -> int:
    """0 if the body is no PDF that can be opened. Raises UnreadableError as `clean` would."""
    from plainview.content.codings import decompress
    from plainview.content.pdf import page_count

    return page_count(decompress(document.body, document.content_encoding))


def locate_hidden(document: Document, settings: Settings, sheets: Sheets) -> Concealed | None:
    """The half of `clean` that depends on style, or None if the document has no halves. Raises as `clean` does."""
    from plainview.content import whole

    return whole.locate_hidden(document, settings, sheets)


def prepare(document: Document, settings: Settings) -> None:
    """Do the other half now, and keep it for the next call of `clean` in this process."""
    from plainview.content import whole

    whole.prepare(document, settings)
