"""Marks a page as a whole. Each scraper misses one of the main content, a banner and the title, so all three."""

from collections import Counter

from selectolax.lexbor import LexborHTMLParser, LexborNode

from plainview.content.formats.html.survey import survey
from plainview.content.formats.html.tree import new_nodes, top
from plainview.content.inspection import Inspection
from plainview.content.marks import BANNER_ATTRIBUTE

_NOTE_STYLE = "display:block;visibility:visible;opacity:1;margin:0;padding:8px;background:#fff3cd;color:#611a15;"
# Where a policy forbids the style, <mark> still stands out.
_NOTE = f'<p {BANNER_ATTRIBUTE}="main" style="{_NOTE_STYLE}"><mark>{{}}</mark></p>'.replace(";", "!important;")
_BANNER = (f'<div {BANNER_ATTRIBUTE}="banner" role="alert" style="{_NOTE_STYLE}"><mark>{{}}</mark></div>').replace(
    ";", "!important;"
)
_MAIN = "main:not([hidden]), [role=main]:not([hidden])"


def mark_page(tree: LexborHTMLParser, mark: str, hidden_parents: set[int], *, is_live: bool = False) -> None:
    """A live page gets only the banner, which its guard takes over."""
    if not is_live:
        _mark_title(tree, mark)
        mark_content(tree, mark, hidden_parents)
    if body := _body(tree):
        _prepend(body, new_nodes(_BANNER.format(mark))[0])


def mark_content(tree: LexborHTMLParser, mark: str, hidden_parents: set[int]) -> None:
    if body := _body(tree):
        main = body.css_first(_MAIN) or body
        if lead := _lead_paragraph(main, hidden_parents):
            lead.insert_before(new_nodes(_NOTE.format(mark))[0])
        else:
            _prepend(main, new_nodes(_NOTE.format(mark))[0])


def _body(tree: LexborHTMLParser) -> LexborNode | None:
    return tree.body if tree.body and tree.body.tag == "body" else None


def _mark_title(tree: LexborHTMLParser, mark: str) -> None:
    if title := tree.css_first("title:not(svg title)"):
        _prepend(title, mark)
    elif tree.head:
        tree.head.insert_child(new_nodes(f"<title>{mark}</title>")[0])


def mark_fragment(tree: LexborHTMLParser, mark: str, hidden_parents: set[int]) -> None:
    """A fragment may be a table row or an option, so the mark goes into its first text, where there is any."""
    if text := _first_text(top(tree), hidden_parents):
        text.insert_before(mark)


def drop_false_banners(tree: LexborHTMLParser, inspection: Inspection) -> tuple[bool, bool]:
    """Take our attribute off the page's own elements. Says whether any had it, and whether a true banner is there."""
    banners = [(element, element.text()) for element in tree.css(f"[{BANNER_ATTRIBUTE}]")]
    false = [
        element
        for element, text in banners
        if not inspection.has_mark(text) or inspection.without_own_work(text).strip()
    ]
    for element in false:
        del element.attrs[BANNER_ATTRIBUTE]
    return bool(false), len(false) < len(banners)


def _first_text(root: LexborNode | None, hidden_parents: set[int]) -> LexborNode | None:
    for run in survey(root).runs().visible:
        for node in run.nodes if not run.role else ():
            if node and not (node.parent and node.parent.mem_id in hidden_parents):
                return node
    return None


def _lead_paragraph(main: LexborNode, hidden_parents: set[int]) -> LexborNode | None:
    """The first paragraph of the element with the most text in paragraphs, which is what a reader mode keeps."""
    lengths: Counter[int] = Counter()
    firsts: dict[int, LexborNode] = {}
    for paragraph in main.css("p"):
        if paragraph.parent and paragraph.mem_id not in hidden_parents:
            lengths[paragraph.parent.mem_id] += len(paragraph.text(deep=False).strip())
            firsts.setdefault(paragraph.parent.mem_id, paragraph)
    return next((firsts[parent] for parent, length in lengths.most_common(1) if length), None)


def _prepend(parent: LexborNode, node: LexborNode | str) -> None:
    if parent.first_child:
        parent.first_child.insert_before(node)
    else:
        parent.insert_child(node)
