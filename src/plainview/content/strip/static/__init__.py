"""The static pass: which text of a document a person would not see. Where that can't be told, text counts as seen."""

from collections.abc import Callable
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from plainview.content.css.cascade import Cascade
from plainview.content.css.limits import Budget
from plainview.content.css.page import Page, in_quirks_mode
from plainview.content.css.sources import SheetLoader
from plainview.content.garbage import free_later
from plainview.content.strip.static.names import Names
from plainview.content.strip.static.roots import roots
from plainview.content.strip.static.style import Styles
from plainview.content.strip.static.triage import suspects
from plainview.content.strip.static.verdicts import Judge
from plainview.content.strip.thresholds import FRAME_TAGS, LABEL_ATTRIBUTES
from plainview.content.values import Sheets

__all__ = ["HiddenText", "find_hidden"]

# Past this, memory matters more than the time that freeing takes.
_MANY_ELEMENTS = 20_000


@dataclass(frozen=True, slots=True)
class HiddenText:
    """`node` is a text node that is not blank, a frame whose document is in its attributes, or a labelled element."""

    node: LexborNode
    reason: str
    takes_room: bool = False
    screen_reader_only: bool = False


def find_hidden(
    tree: LexborHTMLParser,
    base_url: str,
    sheets: Sheets,
    security_policy: str | None = None,
    *,
    asks_about: Callable[[str, str], bool] | None = None,
    shows_root: bool = False,
) -> list[HiddenText]:
    """List what is hidden, element by element, without changing the tree.

    Raises MissingSheetsError for linked or imported sheets that are not keys of `sheets`, and UnreadableError past
    one of the limits. Text in script, style, title, noscript and ordinary template elements is never listed.
    `security_policy` is as in a Document. Unless it is None, the policies in the page's head apply as well.
    An element that doesn't show is listed if `asks_about` accepts its tag with one of its labels. With `shows_root`,
    a page that starts hidden is judged as its script will leave it.
    """
    if tree.root is None:
        return []
    quirks, budget = tree.root.parent is not None and in_quirks_mode(tree), Budget()
    loader = SheetLoader(tree, base_url, sheets, quirks, budget, security_policy)
    stylings = loader.load([tree])  # First, so that a call that only asks for sheets is cheap.
    page = Page(tree, tree.root, quirks)
    stylings += loader.load(page.nodes[shadow.root] for shadow in page.trees[1:])
    cascade = Cascade(page, dict(zip(page.trees, stylings, strict=True)), loader.admission, budget)
    styles = Styles(page, cascade, budget, roots(page) if shows_root else ())
    judge = Judge(page, styles, cascade, budget)
    names = Names(page, styles, judge)
    found = []
    for element in suspects(page, cascade, styles):
        if (texts := page.texts(element)) and (why := judge.text(element)):
            found += [HiddenText(text, *names.reconsider(element, why)) for text in texts]
    for frame in (frame for part in page.trees for tag in FRAME_TAGS for frame in part.named.get(tag, ())):
        if _holds_document(page, frame) and (why := judge.frame(frame)):
            found.append(HiddenText(page.nodes[frame], *why))
    for element in _labelled(page, asks_about) if asks_about else ():
        if why := judge.box(element):
            found.append(HiddenText(page.nodes[element], *why))
    if len(page.nodes) < _MANY_ELEMENTS:
        free_later(judge)
    return found


def _labelled(page: Page, accepts: Callable[[str, str], bool]) -> list[int]:
    pairs = ((element, name) for part in page.trees for name in LABEL_ATTRIBUTES for element in part.having(name))
    return sorted({element for element, name in pairs if accepts(page.tags[element], page.attribute(element, name))})


def _holds_document(page: Page, frame: int) -> bool:
    addresses = (page.attribute(frame, name).strip().lower() for name in ("src", "data"))
    return "srcdoc" in page.attributes[frame] or any(address.startswith("data:") for address in addresses)
