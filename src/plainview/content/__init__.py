"""Bytes and a media type in; clean bytes and findings out."""

from plainview.content.values import Cleaned, Document, Settings, Sheets

__all__ = ["clean"]


def clean(document: Document, settings: Settings, sheets: Sheets) -> Cleaned:
    """Withhold what a person would not see in the document, and flag what gives orders.

    Raises UnreadableError if the body must not be delivered, and MissingSheetsError to ask for more `sheets`.
    """
    # Imported here so that code which needs only the values does not load the parsers.
    from plainview.content.formats import clean_document

    return clean_document(document, settings, sheets)
