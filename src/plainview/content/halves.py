"""What one process keeps between the calls that clean a page. It only saves time, and never changes a result."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from plainview.content.values import Document, Settings

if TYPE_CHECKING:  # The proxy's own process names this class, and must not load the parsers.
    from selectolax.lexbor import LexborHTMLParser

    from plainview.content.formats.html.page import Page
    from plainview.content.formats.web_page import WebPage
    from plainview.content.inspection import Inspection


@dataclass(frozen=True, slots=True)
class Draft:
    """A page that has been read and scanned, and waits to be told what is hidden in it."""

    web_page: "WebPage"
    inspection: "Inspection"
    page: "Page"
    sha256: str


class Halves:
    """Holds at most one page in each state, under the document and settings that it was made from."""

    def __init__(self) -> None:
        self.drafts: dict[tuple[Document, Settings], Draft] = {}
        # It asked for style sheets, so the call is about to be made again. Its tree is still untouched.
        self.awaiting_sheets: dict[tuple[Document, Settings], tuple[WebPage, LexborHTMLParser]] = {}
