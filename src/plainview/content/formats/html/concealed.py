"""Runs the static pass over markup, and names what it found in a way that holds in another process too."""

from itertools import islice

from selectolax.lexbor import LexborHTMLParser

from plainview.content.formats.html.context import Context
from plainview.content.formats.html.streamed import with_blocks_in_place
from plainview.content.formats.html.survey import survey
from plainview.content.formats.html.tree import all_nodes, top
from plainview.content.formats.html.unseen_labels import is_worth_judging
from plainview.content.strip.static import find_hidden
from plainview.content.values import Concealed, Concealment, Sheets


def locate_concealed(tree: LexborHTMLParser, context: Context, url: str, sheets: Sheets) -> Concealed:
    """What is hidden in the tree. Raises MissingSheetsError."""
    if context.inert:
        return {}
    if context.hidden:
        whole = survey(top(tree))
        positions = [*(text[0] for text in whole.texts), *(label[0] for label in whole.labels)]
        return dict.fromkeys(positions, Concealment(context.hidden, takes_room=False))
    judged, moved = (context.foreseen and with_blocks_in_place(tree, fragment=context.fragment)) or (tree, None)
    policy = context.security_policy
    hidden = find_hidden(judged, url, sheets, policy, asks_about=is_worth_judging, shows_root=context.foreseen)
    found = {item.node.mem_id: Concealment(item.reason, item.takes_room, item.screen_reader_only) for item in hidden}
    if moved:
        return {moved[key]: why for key, why in found.items() if key in moved}
    places = ((position, found[node.mem_id]) for position, node in enumerate(all_nodes(tree)) if node.mem_id in found)
    return dict(islice(places, len(found)))
