"""The static pass: which text of a document a person would not see. Where that can't be told, text counts as seen."""

from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from plainview.content.css.cascade import Cascade
from plainview.content.css.limits import Budget
from plainview.content.css.page import Page, in_quirks_mode
from plainview.content.css.sources import SheetLoader
from plainview.content.css.style import Styles
from plainview.content.css.triage import suspects
from plainview.content.css.verdicts import Judge
from plainview.content.garbage import free_later
from plainview.content.values import Sheets

__all__ = ["HiddenText", "find_hidden"]

_FRAMES = ("iframe", "frame", "object", "embed")
# Past this, memory matters more than the time that freeing takes.
_MANY_ELEMENTS = 20_000


@dataclass(frozen=True, slots=True)
class HiddenText:
    """`node` is a text node that is not blank, or a frame whose document is written into its own attributes."""

    node: LexborNode
    reason: str
    takes_room: bool = False
    screen_reader_only: bool = False


def find_hidden(
    tree: LexborHTMLParser, base_url: str, sheets: Sheets, security_policy: str | None = None
) -> list[HiddenText]:
    """List what is hidden, element by element, without changing the tree.

    Raises MissingSheetsError for linked or imported sheets that are not keys of `sheets`, and UnreadableError past
    one of the limits. Text in script, style, title, noscript and ordinary template elements is never listed.
    `security_policy` is as in a Document. Unless it is None, the policies in the page's head apply as well.
    """
    if tree.root is None:
        return []
    quirks, budget = tree.root.parent is not None and in_quirks_mode(tree), Budget()
    loader = SheetLoader(tree, base_url, sheets, quirks, budget, security_policy)
    stylings = loader.load([tree])  # First, so that a call that only asks for sheets is cheap.
    page = Page(tree, tree.root, quirks)
    stylings += loader.load(page.nodes[shadow.root] for shadow in page.trees[1:])
    cascade = Cascade(page, dict(zip(page.trees, stylings, strict=True)), loader.admission, budget)
    styles = Styles(page, cascade, budget)
    judge = Judge(page, styles, cascade, budget)
    found = []
    for element in suspects(page, cascade, styles):
        if (texts := page.texts(element)) and (why := judge.text(element)):
            found += [HiddenText(text, *why) for text in texts]
    for frame in (frame for part in page.trees for tag in _FRAMES for frame in part.named.get(tag, ())):
        if _holds_document(page, frame) and (why := judge.frame(frame)):
            found.append(HiddenText(page.nodes[frame], *why))
    if len(page.nodes) < _MANY_ELEMENTS:
        free_later(judge)
    return found


def _holds_document(page: Page, frame: int) -> bool:
    addresses = (page.attribute(frame, name).strip().lower() for name in ("src", "data"))
    return "srcdoc" in page.attributes[frame] or any(address.startswith("data:") for address in addresses)
