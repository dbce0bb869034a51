"""The static pass: which text of a document a person would not see."""

from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from plainview.content.values import Sheets

_HIDING = "[hidden], dialog:not([open]), canvas, [style*='display:none' i], [style*='display: none' i]"


@dataclass(frozen=True, slots=True)
class HiddenText:
    """A text node that a person would not see. Blank nodes are never reported."""

    node: LexborNode
    reason: str
    takes_room: bool = False
    screen_reader_only: bool = False


def find_hidden(tree: LexborHTMLParser, base_url: str, sheets: Sheets) -> list[HiddenText]:
    """List the hidden text nodes in document order. The tree is not changed."""
    found = {}
    for element in tree.css(_HIDING):
        for node in element.traverse(include_text=True, skip_empty=True):
            if node.is_text_node and node.parent and node.parent.tag not in {"script", "style", "title", "noscript"}:
                found[node.mem_id] = HiddenText(node, "display: none")
    return list(found.values())
