"""What the browser makes of markup before any author's sheet: its own sheet, and presentational attributes."""

import math
import re
from collections.abc import Iterator, Mapping

from plainview.content.css.colors import legacy_color
from plainview.content.css.declarations import parse_block, parse_declaration
from plainview.content.css.lengths import NUMBER
from plainview.content.css.page import Page, Tree
from plainview.content.css.properties import FONT_SIZES, Values
from plainview.content.css.syntax import UNKNOWN, prepare, words

# A property that no author can set. It says what kind of element this is, so that styles can be shared without tags.
ROLE = "-role"

_CONTROL = "display:inline-block; font:13.33px x; text-indent:0; letter-spacing:0; text-shadow:none"
_CONTROL += "; text-align:start; color:fieldtext"
_SHEET = {
    "div address article aside footer header hgroup main nav search section form figcaption details summary"
    " dt li optgroup option legend frameset": "display:block",
    "html": "display:block; -role:root",
    "body": "display:block; margin:8px; -role:body",
    "p dl h4": "display:block; margin:1em 0",
    "pre xmp listing plaintext": "display:block; margin:1em 0; white-space:pre",
    "ul ol menu dir": "display:block; margin:1em 0; padding-left:40px",
    "blockquote figure": "display:block; margin:1em 40px",
    "dd": "display:block; margin-left:40px",
    "center": "display:block; text-align:center",
    "h1": "display:block; font-size:2em; margin:.67em 0",
    "h2": "display:block; font-size:1.5em; margin:.83em 0",
    "h3": "display:block; font-size:1.17em; margin:1em 0",
    "h5": "display:block; font-size:.83em; margin:1.67em 0",
    "h6": "display:block; font-size:.67em; margin:2.33em 0",
    "hr": "display:block; margin:.5em 0",
    "small sub sup": "font-size:smaller",
    "big": "font-size:larger",
    "nobr": "white-space:nowrap",
    "mark": "color:marktext; background-color:mark",
    "table": "display:table; text-indent:0; -role:table",
    "fieldset": "display:block; -role:table",
    "caption": "display:table-caption; text-align:center",
    "thead tbody tfoot": "display:table-row-group",
    "tr": "display:table-row",
    "td": "display:table-cell",
    "th": "display:table-cell; text-align:center",
    "slot": "display:contents",
    "marquee": "display:inline-block; overflow:hidden",
    "rt": "font-size:50%",
    "button": f"{_CONTROL}; background-color:buttonface; text-align:center; padding:1px 6px; box-sizing:border-box",
    "select": f"{_CONTROL}; background-color:field; overflow:clip",
    "textarea": f"{_CONTROL}; background-color:field; padding:2px; overflow:auto; white-space:pre-wrap",
    "dialog": "display:block; position:absolute; color:canvastext; background-color:canvas; padding:1em",
    "head area base link meta param rp datalist noembed noframes script style title template noscript": "display:none",
    "img canvas video audio iframe frame embed progress meter input": "-role:replaced",
    "svg": "overflow:hidden; -role:svg",
    "math": "display:math",
    "mphantom": "visibility:hidden",
    "annotation annotation-xml": "display:none",
}
_SVG_ROLES = {
    "svg g a switch": "group",
    "text": "text",
    "tspan textpath": "span",
    "foreignobject": "foreign",
    "defs symbol pattern mask clippath marker": "definition",
}
_SVG_PROPERTIES = words(
    "display visibility opacity color font-size fill fill-opacity stroke stroke-opacity stroke-width clip-path filter"
)
_SVG_CONDITIONS = words("systemLanguage requiredExtensions")
_MATH_PROPERTIES = {"mathcolor": "color", "mathbackground": "background-color", "mathsize": "font-size"}
_SIZED = words("table td th img canvas video iframe embed object marquee")
_HINTS = words("hidden popover bgcolor background color size text width height align dir data nowrap")
_BARE_NUMBER = re.compile(rf"\s*({NUMBER})\s*")
_DIMENSION = re.compile(r"\s*(\d+(?:\.\d+)?)(%?)")
_FONT_SIZE = re.compile(r"\s*([-+]?)(\d{1,9})")


def _declared(css: str) -> Values:
    css, _, role = css.partition(f"{ROLE}:")
    return parse_block(css).normal | ({ROLE: role} if role else {})


HTML = {tag: values for tags, css in _SHEET.items() for values in [_declared(css)] for tag in tags.split()}
SVG = {tag: values for tags, role in _SVG_ROLES.items() for values in [{ROLE: role}] for tag in tags.split()}
SVG_SHAPE = {ROLE: "shape"}
NOT_DISPLAYED = {"display": "none"}
SHADOW_ROOT = {"display": "contents"}
QUIRKY_TABLE = HTML["table"] | {"font-size": "medium", "white-space": "normal", "text-align": "start"}


def hinted_elements(tree: Tree) -> set[int]:
    """The elements, links aside, for which `html_hints` may have something to say."""
    return set().union(*map(tree.having, _HINTS), *(tree.named.get(tag, ()) for tag in ("dialog", "svg", "html")))


def link_style(page: Page, tree: Tree) -> Values:
    chosen = [legacy_color(page.attribute(body, "link")) for body in tree.named.get("body", ())]
    return {"color": "".join(chosen[:1]) or "linktext"}


def html_hints(page: Page, element: int) -> Values:
    tag, attributes = page.tags[element], page.attributes[element]
    hints = dict(_presentation(tag, attributes))
    if tag == "svg":
        hints |= svg_hints(attributes)
    elif tag == "object" and attributes.get("data"):
        hints[ROLE] = "replaced"
    elif tag == "html":
        metas = [m for m in page.trees[0].named.get("meta", ()) if page.attribute(m, "name").lower() == "color-scheme"]
        if metas and (scheme := page.attribute(metas[0], "content").lower()):
            hints |= parse_declaration(prepare(scheme), "color-scheme")
    if page.attribute(element, "hidden").lower() == "until-found":
        hints["content-visibility"] = "hidden"
    elif "hidden" in attributes and tag != "svg":
        hints["display"] = "none"
    if "open" not in attributes if tag == "dialog" else "popover" in attributes:
        hints["display"] = "none"
    return hints


def svg_hints(attributes: Mapping[str, str | None]) -> Values:
    hints: Values = {}
    for name, value in attributes.items():
        if value and name in _SVG_PROPERTIES:
            unit = "px" if name == "font-size" and _BARE_NUMBER.fullmatch(value) else ""
            hints |= parse_declaration(prepare(value).strip() + unit, name)
    if transform := attributes.get("transform"):
        hints |= parse_declaration(_svg_transform(transform.lower()), "transform")
    return hints


def foreign_object_hints(attributes: Mapping[str, str | None]) -> Values:
    """It clips what it holds, and has no size unless it is given one."""
    hints = {"display": "block", "overflow-x": "hidden", "overflow-y": "hidden"}
    for name in ("width", "height"):
        if size := _BARE_NUMBER.fullmatch(attributes.get(name) or "0"):
            hints |= parse_declaration(f"{size[1]}px", name)
    return hints


def passed_over(page: Page, switch: int) -> list[int]:
    """A switch draws its first child whose conditions hold, so nothing after one that has none."""
    drawable = [child for child in page.children(switch) if page.tags[child] in SVG]
    sure = next((child for child in drawable if _SVG_CONDITIONS.isdisjoint(page.attributes[child])), math.inf)
    return [child for child in drawable if child > sure]


def math_hints(page: Page, tree: Tree) -> Iterator[tuple[int, Values]]:
    end = 0
    for formula in tree.named.get("math", ()):
        start, end = max(formula, end), max(page.ends[formula], end)
        for element in range(start, end):
            parent = page.parents[element]
            if page.tags[parent] in ("semantics", "maction") and element != parent + 1:
                yield element, NOT_DISPLAYED
            for name in _MATH_PROPERTIES.keys() & page.attributes[element].keys():
                yield element, parse_declaration(prepare(page.attribute(element, name)), _MATH_PROPERTIES[name])


def _svg_transform(text: str) -> str:
    """The attribute in the syntax of the property."""
    steps = []
    for step in text.split(")")[:-1]:
        name, _, arguments = step.partition("(")
        name = name.strip(", \t\r\n")
        unit = {"translate": "px", "rotate": "deg", "skewx": "deg", "skewy": "deg"}.get(name, "")
        steps.append(f"{name}({','.join(value + unit for value in re.findall(NUMBER, arguments))})")
    return " ".join(steps) or "none"


def _presentation(tag: str, attributes: Mapping[str, str | None]) -> Iterator[tuple[str, str]]:
    is_surface = tag in ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee")
    for name in _HINTS.intersection(attributes):
        value = attributes[name] or ""
        if name in ("width", "height") and tag in _SIZED and (size := _DIMENSION.match(value)):
            yield name, size[1] + (size[2] or "px")
        elif name == "bgcolor" and is_surface and legacy_color(value):
            yield "background-color", legacy_color(value)
        elif name == "background" and is_surface and value:
            yield "background-image", "url()"
        elif (tag, name) in (("font", "color"), ("body", "text")) and legacy_color(value):
            yield "color", legacy_color(value)
        elif (tag, name) == ("font", "size") and (size := _FONT_SIZE.match(value)):
            step = int(size[1] + size[2]) + (3 if size[1] else 0)
            yield "font-size", list(FONT_SIZES)[min(max(step, 1), 7)]
        elif name == "dir" and value.lower() in ("rtl", "ltr"):
            yield "direction", value.lower()
        elif name == "align":
            yield "text-align", value.lower() if value.lower() in ("left", "center") else UNKNOWN
        elif name == "nowrap":
            yield "white-space", "nowrap"
