"""Finding the few elements whose style is worth computing.

Under a calm parent, an element can hide text only by a declaration that is risky in itself. So styles are computed for
the elements that have one, for their ancestors, and for everything inside those that turn out not to be calm.
"""

from collections.abc import Callable, Iterable

from plainview.content.css.cascade import Cascade
from plainview.content.css.colors import color
from plainview.content.css.declarations import PENDING
from plainview.content.css.defaults import ROLE
from plainview.content.css.lengths import VIEWPORT_WIDTH, Font, length
from plainview.content.css.page import Page
from plainview.content.css.properties import FONT_SIZES, SIDES, Values
from plainview.content.css.syntax import words
from plainview.content.strip.static.effects import Confinement, Effects
from plainview.content.strip.static.paint import Ink, stands_out
from plainview.content.strip.static.style import Context, Styles
from plainview.content.strip.thresholds import ILLEGIBLE

# Each of these hides text only together with one that is not in the list.
_HARMLESS = words(
    "width height min-width min-height max-width max-height box-sizing padding-top padding-right padding-bottom"
    " margin-right margin-bottom line-height text-align white-space direction writing-mode position float z-index"
    " flex-grow flex-basis flex-direction grid-template-rows grid-row-start grid-column-start aspect-ratio columns"
    " background-size box-shadow will-change backface-visibility color"
)
_NEUTRAL = words("none auto visible 0 0px")
_OFFSETS = frozenset({*SIDES, "margin-top", "margin-left", "padding-left", "text-indent"})
_BARELY_LEGIBLE = ILLEGIBLE + 0.01
_NO_EFFECTS, _NO_CONFINEMENT, _PLAIN_INK = Effects(), Confinement(), Ink()[1:]


def suspects(page: Page, cascade: Cascade, styles: Styles) -> list[int]:
    """Every element whose own text may be hidden, in order."""
    if len(page.trees) > 1:
        return list(range(len(page.nodes)))
    root = styles[1].context if len(page.nodes) > 1 else styles[0].context
    triage = _Triage(page, styles, Font(_BARELY_LEGIBLE, root.text.font.root_size))
    triage.examine(cascade.reached_by(triage.is_risky))
    # Every background has now been seen, so a colour that stands out on all of them is safe wherever it is used.
    triage.examine(cascade.reached_by(triage.may_blend_in))
    lists = (element for tag in ("select", "optgroup") for element in page.trees[0].named.get(tag, ()))
    return sorted(triage.found.union(lists))


class _Triage:
    def __init__(self, page: Page, styles: Styles, font: Font) -> None:
        self.found: set[int] = set()
        self._page = page
        self._styles = styles
        self._font = font
        self._backgrounds = {styles[0].context.ground.behind}
        self._calm: dict[int, bool] = {}
        self._blending: dict[str, bool] = {}

    def examine(self, elements: Iterable[int]) -> None:
        page, found = self._page, self.found
        for element in sorted(elements):
            if element in found or not page.may_have_text(element):
                continue
            style = self._styles[element]
            if id(style) not in self._calm:
                self._calm[id(style)] = _is_calm(style.context)
                self._backgrounds.add(style.context.ground.behind)
            if not self._calm[id(style)]:
                found.update(range(element, page.ends[element]))

    def is_risky(self, values: Values) -> bool:
        for name in values.keys() - _HARMLESS:
            value = values[name]
            if name == "display":
                risky = value == "none" or value[0] == PENDING or "column" in value or value == "inherit"
            elif name == ROLE:
                risky = value in ("replaced", "svg")
            elif name == "font-size":
                risky = value not in FONT_SIZES and not self._is(value, _BARELY_LEGIBLE, lambda size: size > ILLEGIBLE)
            elif name == "letter-spacing":
                risky = value != "normal" and not self._is(value, ILLEGIBLE, lambda spacing: spacing > -0.3)
            elif name in _OFFSETS:
                risky = value not in _NEUTRAL and not self._is(value, VIEWPORT_WIDTH, lambda shift: -7 < shift < 41)
            else:
                risky = not name.startswith("--")
            if risky:
                return True
        return False

    def may_blend_in(self, values: Values) -> bool:
        if (value := values.get("color")) is None:
            return False
        if value not in self._blending:
            paint = color(value, None)
            is_safe = paint and all(stands_out(frozenset({paint}), behind, 1.0) for behind in self._backgrounds)
            self._blending[value] = not is_safe
        return self._blending[value]

    def _is(self, value: str, whole: float, test: Callable[[float], bool]) -> bool:
        pixels = None if "(" in value else length(value, self._font, whole)
        return pixels is not None and test(pixels)


def _is_calm(context: Context) -> bool:
    """Whether text is plainly visible here, and stays so under any declaration that is not risky."""
    text, ink, ground = context.text, context.ink, context.ground
    if context.absent or context.in_drawing or any(context.moved) or ground.filters or ground.through != frozenset():
        return False
    if context.effects != _NO_EFFECTS or context.confinement != _NO_CONFINEMENT or ink[1:] != _PLAIN_INK:
        return False
    is_distorted = text.adjustment != 1 or text.as_dots or text.squeeze >= ILLEGIBLE / 2
    is_legible = text.visible and text.font.size > ILLEGIBLE and not is_distorted
    return is_legible and stands_out(ink.color and frozenset({ink.color}), ground.behind, 1.0)
