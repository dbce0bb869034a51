"""A page whose root starts hidden, so that nothing shows before its script is ready, is sure to show it."""

from plainview.content.css.lengths import number
from plainview.content.css.page import Page
from plainview.content.css.properties import Values
from plainview.content.strip.thresholds import FAINT

_WRAPPERS = 3


def roots(page: Page) -> set[int]:
    """The html and body elements, and the wrappers that hold all of the body's text. None if there is no script."""
    named = page.trees[0].named
    if "script" not in named or "body" not in named:
        return set()
    found = [named["html"][0], named["body"][0]]
    for _ in range(_WRAPPERS):
        holders = [child for child in page.children(found[-1]) if page.may_have_text(child)]
        if len(holders) != 1 or page.texts(found[-1]) or page.texts(holders[0]):
            break
        if page.tags[holders[0]] not in ("div", "main") and "-" not in page.tags[holders[0]]:
            break
        found += holders
    return set(found)


def once_shown(values: Values) -> Values:
    shown = values | {"visibility": "visible"}
    if values.get("display") == "none":
        shown["display"] = "block"
    if (number(values.get("opacity", "1")) or 0) <= FAINT:
        shown["opacity"] = "1"
    return shown
