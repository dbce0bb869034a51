"""Computed styles. Elements with the same declarations in the same surroundings share one, so most cost a look-up."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from plainview.content.css.cascade import Cascade, Signature, merge
from plainview.content.css.declarations import PENDING
from plainview.content.css.defaults import ROLE
from plainview.content.css.lengths import DEFAULT_FONT, VIEWPORT_WIDTH, length
from plainview.content.css.limits import Budget
from plainview.content.css.page import DOCUMENT, NOWHERE, Page
from plainview.content.css.properties import CHECKS, INHERITED, Values, is_image
from plainview.content.css.variables import Variables
from plainview.content.strip.static.animation import animated
from plainview.content.strip.static.box import ACROSS, DOWN, Box
from plainview.content.strip.static.effects import Confinement, Effects, confinement_style, effects_style
from plainview.content.strip.static.paint import Ground, Ink, Palette, ground_style, ink_style, surface
from plainview.content.strip.static.roots import once_shown
from plainview.content.strip.static.text import Text, text_style
from plainview.content.strip.thresholds import SLIT
from plainview.content.values import Concealment

_PROPERTIES = frozenset({*CHECKS, ROLE})
_WIDE = frozenset({"inherit", "initial", "unset"})
_NOT_DISPLAYED = Concealment("display: none", takes_room=False)
_FALLBACK = Concealment("fallback content", takes_room=False)
_UNSLOTTED = Concealment("in no slot of a shadow tree", takes_room=False)
UNDRAWN = Concealment("not drawn by SVG", takes_room=False)
_SKIPPED = Concealment("content-visibility: hidden", takes_room=False)


class Context(NamedTuple):
    """All that an element hands down."""

    variables: Variables
    absent: Concealment | None = None  # nothing inside has a box
    text: Text = Text()
    ink: Ink = Ink()
    ground: Ground = Ground()
    effects: Effects = Effects()
    confinement: Confinement = Confinement()
    layout: str = "flow"
    svg: str = ""  # "group" among shapes, and "text" where characters are drawn
    in_drawing: bool = False
    in_container: bool = False
    moved: tuple[bool, bool] = (False, False)  # across and down, far enough that it may be off screen


@dataclass(eq=False, slots=True)
class Style:
    context: Context
    box: Box
    surface: Palette = frozenset()
    strays: bool = False
    spills: bool = False
    # What a child with each signature gets. Styles with equal contexts share the table.
    children: "dict[Signature, Style]" = field(default_factory=dict)


class _Declared(NamedTuple):
    values: Values
    important: frozenset[str]
    custom: Values
    is_plain: bool  # no variable, keyword or animation is left to resolve


class Styles(dict[int, Style]):
    """Each element's style, computed when it is first asked for. NOWHERE has that of content in no slot."""

    def __init__(self, page: Page, cascade: Cascade, budget: Budget, shown: Container[int] = ()) -> None:
        """A script will show the `shown` elements, if they are hidden."""
        self._shown = shown
        self._page = page
        self._cascade = cascade
        self._budget = budget
        self._top = Context(Variables({}, None, cascade.registered, budget))
        self._declared: dict[tuple[Signature, bool], _Declared] = {}
        self._tables: dict[Context, dict[Signature, Style]] = {}
        self._variables: dict[tuple[Variables, frozenset[tuple[str, str]]], Variables] = {}
        self._absent: dict[Concealment, Style] = {}
        self[DOCUMENT] = Style(self._top, Box({"display": "block"}, DEFAULT_FONT, "flow"))
        self[NOWHERE] = self._without_box(_UNSLOTTED)

    def __missing__(self, element: int) -> Style:
        parents, pending = self._page.flat_parents, []
        while element not in self:
            pending.append(element)
            element = parents[element]
        style = self[element]
        for element in reversed(pending):
            if absent := style.context.absent:
                style = self._without_box(absent)
            else:
                signature = self._cascade.signature(element)
                known = None if element in self._shown else style.children.get(signature)
                style = known or self._new(style, signature, element)
            self[element] = style
        return style

    def _without_box(self, why: Concealment) -> Style:
        if why not in self._absent:
            self._absent[why] = Style(self._top._replace(absent=why), Box({"display": "none"}, DEFAULT_FONT, "flow"))
        return self._absent[why]

    def _new(self, parent: Style, signature: Signature, element: int) -> Style:
        self._budget.spend(60)
        declared = self._declare(signature, parent.context.in_container)
        variables = self._extend(parent.context.variables, declared.custom)
        values, is_shared = declared.values, True
        if not declared.is_plain:
            values, is_shared = self._resolve(declared, variables, parent.box.values)
        if element in self._shown:
            values, is_shared = once_shown(values), False
        if values.get("display") in ("none", "table-column", "table-column-group"):
            style = self._without_box(_NOT_DISPLAYED)
        else:
            text = text_style(parent.context.text, values)
            box = Box(values, text.font, parent.context.layout)
            is_flat = (
                "overflow-y" in values and text.line_pixels <= SLIT and box.among == "flow" and not box.out_of_flow
            )
            is_shared = is_shared and not is_flat and box.among != "shut"
            is_first = self._page.parents[element] == element - 1
            has_no_height = (is_flat and self._holds_only_text(element)) or (
                box.among == "shut" and is_first and not box.out_of_flow
            )
            style = _compute(self._inherited(parent.context, element), box, text, variables, has_no_height)
            style.children = self._tables.setdefault(style.context, style.children)
        if is_shared:
            parent.children[signature] = style
        return style

    def _inherited(self, context: Context, element: int) -> Context:
        """In quirks mode a table takes its colour from the body, whatever lies between."""
        page = self._page
        if not (page.quirks and page.tags[element] == "table" and (bodies := page.trees[0].named.get("body"))):
            return context
        return context._replace(ink=context.ink._replace(color=self[bodies[0]].context.ink.color))

    def _holds_only_text(self, element: int) -> bool:
        """Whether everything inside is inline and unstyled, and so has no height but that of its lines."""
        inner = range(element + 1, self._page.ends[element])
        self._budget.spend(len(inner))
        return len(self._page.trees) == 1 and not any(map(self._cascade.signature, inner))

    def _declare(self, signature: Signature, in_container: bool) -> _Declared:
        if (found := self._declared.get((signature, in_container))) is None:
            merged, important = merge(signature, in_container, self._budget)
            custom = {name: merged.pop(name) for name in merged.keys() - _PROPERTIES}
            values = merged.values()
            is_plain = "animation-name" not in merged and _WIDE.isdisjoint(values) and PENDING not in "".join(values)
            found = self._declared[signature, in_container] = _Declared(merged, important, custom, is_plain)
        return found

    def _extend(self, parent: Variables, custom: Values) -> Variables:
        if not custom and not parent.has_private:
            return parent
        self._budget.spend(len(custom) // 4)
        key = parent, frozenset(custom.items())
        if key not in self._variables:
            child = self._variables[key] = parent.extended(custom)
            # Frameworks declare the same constants on every element, which need not set each level apart.
            if not any("var(" in value.lower() for value in custom.values()):
                self._variables[child, key[1]] = child
        return self._variables[key]

    def _resolve(self, declared: _Declared, variables: Variables, parent: Values) -> tuple[Values, bool]:
        """Values with nothing left to resolve, and whether they hold under any parent with the same context."""
        values = _filled(declared.values, variables)
        if values.get("animation-name", "none") != "none":
            changes = animated(values, self._cascade.keyframes, self._budget)
            values |= _filled({name: changes[name] for name in changes.keys() - declared.important}, variables)
        resolved, is_shared = {}, True
        for name, value in values.items():
            if value == "initial" and name in INHERITED:
                resolved[name] = INHERITED[name]
            elif value == "inherit" and name not in INHERITED:
                is_shared = is_shared and name == "box-sizing"  # Resets inherit it everywhere, and it matters little.
                if name in parent:
                    resolved[name] = parent[name]
            elif value not in ("inherit", "initial", "unset", "revert", "revert-layer"):
                resolved[name] = value
        return resolved, is_shared


def _filled(values: Values, variables: Variables) -> Values:
    return {name: variables.resolve(name, value) if value[0] == PENDING else value for name, value in values.items()}


def _compute(parent: Context, box: Box, text: Text, variables: Variables, has_no_height: bool) -> Style:
    ink = ink_style(parent.ink, box.values, is_root=box.role == "root")
    strays = box.strays()
    painted = surface(box, ink) if text.visible and box.kind != "contents" else frozenset()
    ground = ground_style(parent.ground, box, ink, painted, strays=strays)
    if spills := box.role not in ("root", "body", "replaced") and box.spills():
        ground = ground.loosened(strayed=True)
    svg = _svg_state(parent.svg, box.role)
    context = Context(
        variables,
        _absence(box, parent.svg),
        text,
        ink,
        ground,
        # Chromium paints a background that is clipped to text whatever the elements inside it do to that text.
        effects_style(parent.effects, box) if parent.ground.through == frozenset() else parent.effects,
        confinement_style(parent.confinement, box, strays=strays, has_no_height=has_no_height),
        box.layout,
        svg,
        parent.in_drawing or bool(svg),
        parent.in_container or box.has("container-type"),
        (parent.moved[0] or box.may_leave(ACROSS) or _is_indented(box), parent.moved[1] or box.may_leave(DOWN)),
    )
    return Style(context, box, None if box.role in ("replaced", "svg") else painted, strays, spills)


def _is_indented(box: Box) -> bool:
    indent = box.values.get("text-indent")
    return indent is not None and abs(length(indent, box.font, VIEWPORT_WIDTH) or 0) >= 100


def _svg_state(parent: str, role: str) -> str:
    if role == "text" or (parent == "text" and role in ("span", "group")):
        return "text"
    return "group" if role in ("svg", "group", "definition") else ""


def _absence(box: Box, svg: str) -> Concealment | None:
    if box.role == "replaced" or is_image(box.values.get("content", "")):
        return _FALLBACK
    if box.role == "shape" or (box.role == "span" and svg != "text"):
        return UNDRAWN
    if box.values.get("content-visibility") == "hidden" and (
        box.kind in ("block", "atomic") or box.display == "table-cell"
    ):
        return _SKIPPED
    return None
