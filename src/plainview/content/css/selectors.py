"""Parsing selectors. One that Chromium would reject is rejected here, because it voids its whole rule."""

import re
from typing import NamedTuple

from plainview.content.css.limits import check_nesting
from plainview.content.css.syntax import IDENTIFIER, NAME, SPACE, STRING, block_end, cached, split, unescape, words

# Stands for the parent of the sheet's own element, in `@scope` without a root. No sheet can spell it.
OWNER = "\0"


class Simple(NamedTuple):
    """`kind` is "name" for a tag, .class or #id; "[" for an attribute; else it names a pseudo-class."""

    kind: str
    name: str = ""
    operator: str = ""
    value: str = ""
    selectors: "tuple[Selector, ...]" = ()
    step: int = 0
    offset: int = 0


type Compound = tuple[Simple, ...]


class Selector(NamedTuple):
    steps: tuple[tuple[str, Compound], ...]  # each compound, with the combinator before it
    specificity: int
    pseudo_element: Simple | None


_ID, _CLASS, _TAG = 1 << 40, 1 << 20, 1
NEVER_AT_REST = words(
    "hover active focus focus-visible focus-within target target-current target-before target-after visited modal"
    " popover-open fullscreen picture-in-picture autofill user-valid user-invalid out-of-range current past future"
    " active-view-transition xr-overlay interest-source interest-target -webkit-autofill -webkit-full-screen"
    " -webkit-full-screen-ancestor -webkit-drag -webkit-full-page-media window-inactive horizontal vertical decrement"
    " increment start end double-button single-button no-button corner-present"
)
_STATES = words(
    "root scope empty link any-link -webkit-any-link checked default indeterminate disabled enabled required optional"
    " read-only read-write placeholder-shown valid invalid in-range open defined host"
)
_PSEUDO_ELEMENTS = words(
    "before after first-line first-letter marker placeholder selection backdrop cue file-selector-button part slotted"
    " details-content target-text spelling-error grammar-error highlight search-text picker picker-icon checkmark"
    " column scroll-marker scroll-marker-group scroll-button"
)
_POSITIONS = {
    f"{place}-{among}": tuple(Simple(f"nth-{end}{among}", offset=1) for end in ends)
    for place, ends in (("first", ("",)), ("last", ("last-",)), ("only", ("", "last-")))
    for among in ("child", "of-type")
}
_SIMPLE = re.compile(
    rf"(?P<name>[.#]{IDENTIFIER})|(?P<colons>::?)(?P<pseudo>{NAME})|(?:\*?\|)?(?P<tag>{IDENTIFIER}|\*)"
    rf"|{OWNER}(?P<owner>\d+)|\[\s*+(?:\*?\|)?(?P<attribute>{IDENTIFIER})\s*+"
    rf"(?:(?P<operator>[~|^$*]?=)\s*+(?P<value>{IDENTIFIER}|{STRING})\s*+(?P<flag>[iI]?)\s*+)?\]"
)
# Most selectors are only tags, classes and ids with spaces between them, and take a quicker way.
_PLAIN = re.compile(r"(?:(?:[a-z][a-z0-9]{0,20}+|(?=[.#]))(?:[.#][a-zA-Z_][-a-zA-Z0-9_]{0,99}+){0,9}+(?: ++|\Z))++")
_COMBINATOR = re.compile(r"[ \t\n]*+([>+~]?)[ \t\n]*+")
_NTH = re.compile(r"(?:([-+]?)(\d{0,9})n(?: ?([-+]) ?(\d{1,9}))?|([-+]?\d{1,9}))")
_OF = re.compile(r"\sof\b", re.IGNORECASE)


@cached
def parse_selectors(text: str) -> tuple[Selector, ...] | None:
    """A comma-separated list, or None if any member is invalid."""
    if _PLAIN.fullmatch(text):
        steps = [_plain_compound(compound) for compound in text.split()]
        return (Selector(tuple([step for step, _ in steps]), sum([weight for _, weight in steps]), None),)
    try:
        return _list(text, 0)
    except ValueError:
        return None


@cached
def _plain_compound(text: str) -> tuple[tuple[str, Compound], int]:
    names = text.replace(".", " .").replace("#", " #").split()
    weight = text.count("#") * _ID + text.count(".") * _CLASS + (text[0] not in ".#") * _TAG
    return (" ", tuple([Simple("name", name) for name in names])), weight


def _list(text: str, depth: int, *, relative: bool = False) -> tuple[Selector, ...]:
    selectors = tuple(_complex(part, depth, relative) for part in split(text, ","))
    if depth and any(selector.pseudo_element for selector in selectors):
        raise ValueError("a pseudo-element in a pseudo-class")
    return selectors


def _forgiving_list(text: str, depth: int) -> tuple[Selector, ...]:
    selectors: list[Selector] = []
    for part in split(text, ","):
        try:
            selectors += _list(part, depth)
        except ValueError:
            continue
    return tuple(selectors)


def _complex(text: str, depth: int, relative: bool) -> Selector:
    check_nesting(depth)
    steps: list[tuple[str, Compound]] = []
    position, specificity, pseudo_element = 0, 0, None
    while not steps or position < len(text):
        gap = _COMBINATOR.match(text, position)
        if not gap or pseudo_element or (not gap[0] if steps else gap[1] and not relative):
            raise ValueError("a misplaced combinator")
        start = position = gap.end()
        compound: list[Simple] = []
        while match := _SIMPLE.match(text, position):
            if match["tag"] and position > start:
                raise ValueError("a misplaced tag")
            simples, weight, position = _simple(match, depth)
            specificity += weight
            if simples and simples[0].kind == "::":
                pseudo_element = simples[0]
            else:
                compound += simples
        if position == start:
            raise ValueError("no selector")
        steps.append((gap[1] or " ", tuple(compound)))
    return Selector(tuple(steps), specificity, pseudo_element)


def _simple(match: re.Match[str], depth: int) -> tuple[Compound, int, int]:
    """What a match stands for, its specificity, and where it ends."""
    end = match.end()
    if name := match["name"]:
        return (Simple("name", unescape(name)),), _ID if name[0] == "#" else _CLASS, end
    if tag := match["tag"]:
        return (
            ((), 0, end)
            if tag == "*"
            else ((Simple("name", unescape(tag).lower().replace(".", " ").replace("#", " ")),), _TAG, end)
        )
    if match["owner"]:
        return (Simple("owner", offset=int(match["owner"])),), 0, end
    if attribute := match["attribute"]:
        value = match["value"] or ""
        value = unescape(value[1:-1] if value[:1] in "\"'" else value)
        operator = (match["operator"] or "") + (match["flag"] or "").lower()
        return (Simple("[", unescape(attribute).lower(), operator, value),), _CLASS, end
    name, argument = unescape(match["pseudo"]).lower(), None
    if match.string.startswith("(", end):
        close = block_end(match.string, end)
        argument, end = match.string[end + 1 : close].strip(SPACE), close + 1
    if match["colons"] == "::" or name in ("before", "after", "first-line", "first-letter"):
        return *_pseudo_element(name, argument or "", depth + 1), end
    if argument is not None:
        simple, weight = _functional(name, argument, depth + 1)
        return (simple,), weight, end
    if name not in _POSITIONS and name not in _STATES and name not in NEVER_AT_REST:
        raise ValueError("an unknown pseudo-class")
    return _POSITIONS.get(name) or (Simple(name),), _CLASS, end


def _pseudo_element(name: str, argument: str, depth: int) -> tuple[Compound, int]:
    if name not in _PSEUDO_ELEMENTS and not name.startswith(("-webkit-", "view-transition")):
        raise ValueError("an unknown pseudo-element")
    selectors = _list(argument, depth) if name == "slotted" else ()
    return (Simple("::", name, value=argument, selectors=selectors),), _TAG + _heaviest(selectors)


def _functional(name: str, argument: str, depth: int) -> tuple[Simple, int]:
    if name in ("is", "where", "-webkit-any"):
        selectors = _forgiving_list(argument, depth)
        return Simple("is", selectors=selectors), 0 if name == "where" else _heaviest(selectors)
    if name in ("not", "has", "host", "host-context"):
        selectors = _list(argument, depth, relative=name == "has")
        return Simple(name, selectors=selectors), _heaviest(selectors) + (_CLASS if "host" in name else 0)
    if name in ("nth-child", "nth-last-child", "nth-of-type", "nth-last-of-type"):
        formula, *among = _OF.split(argument, maxsplit=1)
        selectors = _list(among[0], depth) if among else ()
        step, offset = _formula(" ".join(formula.lower().split()))
        return Simple(name, selectors=selectors, step=step, offset=offset), _CLASS + _heaviest(selectors)
    if name in ("lang", "dir"):
        return Simple(name, value=unescape(argument).lower()), _CLASS
    if name in ("state", "active-view-transition-type"):
        return Simple("is"), _CLASS
    raise ValueError("an unknown pseudo-class")


def _formula(text: str) -> tuple[int, int]:
    match = _NTH.fullmatch({"odd": "2n+1", "even": "2n"}.get(text, text))
    if not match:
        raise ValueError("not an+b")
    if match[5]:
        return 0, int(match[5])
    return int(match[1] + (match[2] or "1")), int(match[3] + match[4]) if match[3] else 0


def _heaviest(selectors: tuple[Selector, ...]) -> int:
    return max((selector.specificity for selector in selectors), default=0)
