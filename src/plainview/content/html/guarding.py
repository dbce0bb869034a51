"""Changes that a page needs for the guard to work in it."""

from selectolax.lexbor import LexborHTMLParser, LexborNode


def admit_guard(tree: LexborHTMLParser, shadow_roots: list[LexborNode], url: str) -> bool:
    """Returns whether the tree changed."""
    # No script can reach a closed root that the parser made.
    changes = [(root, "shadowrootmode", "open") for root in shadow_roots]
    changes = [(element, name, value) for element, name, value in changes if element.attrs.get(name) != value]
    for element, name, value in changes:
        element.attrs[name] = value
    return bool(changes)
