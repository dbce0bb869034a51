"""Changes that a page needs for the guard to work in it."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from plainview.content.strip.guard.csp import admit_in_meta


def admit_guard(tree: LexborHTMLParser, shadow_roots: list[LexborNode], url: str) -> bool:
    """Returns whether the tree changed."""
    # No script can reach a closed root that the parser made.
    changes = [(root, "shadowrootmode", "open") for root in shadow_roots]
    for meta in tree.css("meta[http-equiv][content]"):
        if (meta.attrs["http-equiv"] or "").lower() == "content-security-policy":
            changes.append((meta, "content", admit_in_meta(meta.attrs["content"] or "", url)))
    changes = [(element, name, value) for element, name, value in changes if element.attrs.get(name) != value]
    for element, name, value in changes:
        element.attrs[name] = value
    return bool(changes)
