"""Runs the static pass over markup, and names what it found in a way that holds in another process too."""

from itertools import chain, islice

from selectolax.lexbor import LexborHTMLParser

from plainview.content.css import find_hidden
from plainview.content.html.context import Context
from plainview.content.html.survey import survey
from plainview.content.html.tree import parse, top, trees
from plainview.content.values import Concealed, Concealment, MissingSheetsError, Sheets

# The tree of the last page that asked for sheets, still untouched, since the call is about to be made again.
_waiting: dict[tuple[str, bool], LexborHTMLParser] = {}


def parse_and_locate(source: str, context: Context, url: str, sheets: Sheets) -> tuple[LexborHTMLParser, Concealed]:
    """The tree, and what is hidden in it. Raises MissingSheetsError."""
    tree = _waiting.pop((source, context.fragment), None) or parse(source, fragment=context.fragment)
    if context.inert:
        return tree, {}
    if context.hidden:
        positions = (text[0] for text in survey(top(tree)).texts)
        return tree, dict.fromkeys(positions, Concealment(context.hidden, takes_room=False))
    try:
        hidden = find_hidden(tree, url, sheets, context.security_policy)
    except MissingSheetsError:
        _waiting.clear()
        _waiting[source, context.fragment] = tree
        raise
    found = {item.node.mem_id: Concealment(item.reason, item.takes_room, item.screen_reader_only) for item in hidden}
    nodes = chain.from_iterable(root.traverse(include_text=True) for root, _ in trees(top(tree)))
    places = ((position, found[node.mem_id]) for position, node in enumerate(nodes) if node.mem_id in found)
    return tree, dict(islice(places, len(found)))
