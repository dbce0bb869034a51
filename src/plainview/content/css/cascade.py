"""Which declarations reach each element, and which of them win."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from plainview.content.css import defaults
from plainview.content.css.csp import Admission
from plainview.content.css.declarations import Block, parse_block
from plainview.content.css.limits import Budget
from plainview.content.css.matching import Elements, Matcher
from plainview.content.css.page import NOWHERE, Page, Tree
from plainview.content.css.properties import Values
from plainview.content.css.selectors import OWNER, Selector, parse_selectors
from plainview.content.css.sheet import Rule
from plainview.content.css.sources import Styling, Use
from plainview.content.css.syntax import UNKNOWN, prepare, words

_BROWSER, _HINT, _NORMAL, _IMPORTANT = range(4)
_USUAL_STATE = r":(?:hover|focus|active|visited|link|(?:first|last)-child)(?![-\w(\\])"
_SURELY_VALID = rf"[.#]?[a-zA-Z_][-\w]*+|{_USUAL_STATE}|::?(?:before|after)(?= *+(?:,|$))"
_PLAIN_LIST = re.compile(rf"(?:(?:{_SURELY_VALID})(?:[ \n]*+[,>+~][ \n]*+(?!$)|[ \n]*+))++")
# Selectors that need not be parsed to know that they style no text of a page at rest.
_NOT_NOW = re.compile(r"[^(\[\\]*:(?:hover|focus|active|visited|(?P<generated>before|after))(?![-\w\\])")
_EMPTY = Block({}, {})
_REVERTING = words("revert revert-layer")
_FIRST_LINE = words("color font-size background-color background-image text-shadow -webkit-text-fill-color")


class Rank(NamedTuple):
    origin: int
    context: int = 0
    inline: bool = False
    layer: tuple[float, ...] = ()
    specificity: int = 0
    proximity: float = -math.inf
    order: tuple[int, int] = (0, 0)


@dataclass(eq=False, slots=True)
class Entry:
    """Declarations at their place in the cascade. Elements with the same entries can share a style."""

    rank: Rank
    values: Values
    certain: bool = True
    needs_container: bool = False


class _Source(NamedTuple):
    styling: Styling
    use: Use
    position: int


type Signature = tuple[Entry, ...]


def _browser_entries(sheet: dict[str, Values]) -> dict[str, Signature]:
    shared = {id(values): (Entry(Rank(_BROWSER), values),) for values in sheet.values()}
    return {tag: shared[id(values)] for tag, values in sheet.items()}


_RANK = attrgetter("rank")
_HINT_RANK = Rank(_HINT)
_HTML = _browser_entries(defaults.HTML | {"": defaults.SHADOW_ROOT})
_QUIRKY_HTML = _HTML | _browser_entries({"table": defaults.QUIRKY_TABLE})
_SVG = _browser_entries(defaults.SVG | {"": defaults.SVG_SHAPE})


class Cascade:
    def __init__(self, page: Page, stylings: dict[Tree, Styling], admission: Admission, budget: Budget) -> None:
        self._page = page
        self._admission = admission
        self._budget = budget
        self._matchers: dict[Tree | None, Matcher] = {}
        self._shadows = {tree.host: tree for tree in page.trees[1:]}
        self._entries: defaultdict[int, list[Entry]] = defaultdict(list)
        self._hints: dict[tuple[tuple[str, str], ...], Entry] = {}
        self._blocks: dict[str, Block] = {}
        self._validity: dict[str, bool] = {}
        self._generated: list[tuple[Matcher, Selector, Rule]] = []
        self._unread: list[tuple[Tree, str, Rule, _Source]] = []  # for generated boxes, which few pages ask about
        self._browser = _QUIRKY_HTML if page.quirks else _HTML
        self._drawn: set[int] = set()
        self._reach: list[tuple[Values, Collection[int]]] = []
        sheets = {id(use.sheet): use.sheet for styling in stylings.values() for use in styling.uses}.values()
        self.keyframes = {name: frames for sheet in sheets for name, frames in sheet.keyframes.items()}
        self.registered = {name: found for sheet in sheets for name, found in sheet.registered.items()}
        for tree in page.trees:
            self._matchers[tree] = Matcher(page, tree, self._matchers.get(tree.outer), budget)
            self._add_markup(tree)
        for tree, styling in stylings.items():
            for position, use in enumerate(styling.uses):
                self._add_sheet(tree, _Source(styling, use, position))

    def signature(self, element: int) -> Signature:
        tag = self._page.tags[element]
        browser = _SVG.get(tag) or _SVG[""] if element in self._drawn else self._browser.get(tag, ())
        return (*browser, *self._entries[element]) if element in self._entries else browser

    def reached_by(self, accepts: Callable[[Values], bool]) -> set[int]:
        """The elements that any accepted declarations reach, whether or not those win."""
        return set().union(*[elements for values, elements in self._reach if accepts(values)])

    def generated_boxes(self) -> Iterator[tuple[int, str, Values]]:
        """Each element with a ::before or ::after, which of them it is, and one rule's declarations for it."""
        while self._unread:
            self._add_selector(*self._unread.pop())
        for matcher, selector, rule in self._generated:
            if selector.pseudo_element and (elements := matcher.select(selector)):
                block = self._block(rule)
                values = block.normal | block.important
                self._budget.spend(len(elements))
                yield from ((element, selector.pseudo_element.name, values) for element in elements)

    def _add_markup(self, tree: Tree) -> None:
        page = self._page
        self._reach += [
            (self._browser[tag][0].values, tree.named[tag]) for tag in self._browser.keys() & tree.named.keys()
        ]
        self._add_drawings(tree)
        drawn = self._drawn
        links = [element for element in tree.named.get("a", ()) if "href" in page.attributes[element]]
        self._hint([link for link in links if link not in drawn], defaults.link_style(page, tree))
        for element in defaults.hinted_elements(tree) - drawn:
            self._hint([element], defaults.html_hints(page, element))
        for element, values in defaults.math_hints(page, tree):
            self._hint([element], values)
        styled = defaultdict(list)
        for element in tree.having("style"):
            styled[page.attribute(element, "style")].append(element)
        for text, elements in styled.items():
            if self._admission.allows_attribute(text):
                self._add(elements, parse_block(prepare(text), page.quirks), Rank(_NORMAL, -tree.depth, inline=True))

    def _add_drawings(self, tree: Tree) -> None:
        page, drawn = self._page, self._drawn
        for svg in tree.named.get("svg", ()):
            stack = [] if svg in drawn else list(page.children(svg))
            while stack:
                drawn.add(element := stack.pop())
                tag = page.tags[element]
                if tag in _SVG:
                    self._hint([element], defaults.svg_hints(page.attributes[element]))
                if tag == "switch":
                    self._hint(defaults.passed_over(page, element), defaults.NOT_DISPLAYED)
                elif tag == "foreignobject":
                    self._hint([element], defaults.foreign_object_hints(page.attributes[element]))
                if tag != "foreignobject" and page.ends[element] > element + 1:
                    stack += page.children(element)

    def _hint(self, elements: list[int], values: Values) -> None:
        if values and elements:
            key = tuple(values.items())
            if key not in self._hints:
                self._hints[key] = Entry(_HINT_RANK, values)
            self._attach(self._hints[key], elements)

    def _attach(self, entry: Entry, elements: Collection[int]) -> None:
        self._reach.append((entry.values, elements))
        entries = self._entries
        for element in elements:
            entries[element].append(entry)

    def _add_sheet(self, tree: Tree, source: _Source) -> None:
        names, rules = self._matchers[tree].names, source.use.sheet.rules
        self._budget.spend(min(len(rules), len(names)))
        for key in rules.keys() & names:
            self._budget.spend(len(rules[key]))
            for text, needs, rule in rules[key]:
                if not names.issuperset(needs):
                    continue
                if self._blocks.get(rule.declarations) == _EMPTY:
                    continue
                if ":" not in text or not (pseudo := _NOT_NOW.match(text)):
                    self._add_selector(tree, text, rule, source)
                elif pseudo["generated"]:
                    self._unread.append((tree, text, rule, source))

    def _add_selector(self, tree: Tree, text: str, rule: Rule, source: _Source) -> None:
        for selector in _parsed(text, source.use):
            if elements := self._subjects(tree, selector, rule):
                self._add_rule(tree, elements, selector, rule, source)

    def _block(self, rule: Rule) -> Block:
        if (block := self._blocks.get(rule.declarations)) is None:
            block = self._blocks[rule.declarations] = parse_block(rule.declarations, self._page.quirks)
        self._budget.spend(20 + len(block.normal) + len(block.important))
        return block

    def _is_valid(self, selectors: str, use: Use) -> bool:
        """One bad selector voids the whole list."""
        if selectors not in self._validity:
            self._validity[selectors] = bool(_PLAIN_LIST.fullmatch(selectors) or _parsed(selectors, use))
        return self._validity[selectors]

    def _subjects(self, tree: Tree, selector: Selector, rule: Rule) -> Elements:
        """The elements whose own text the rule styles."""
        matcher, page, pseudo = self._matchers[tree], self._page, selector.pseudo_element
        if not pseudo or pseudo.name in ("first-line", "first-letter"):
            return matcher.select(selector)
        if pseudo.name in ("before", "after"):
            self._generated.append((matcher, selector, rule))
        elif pseudo.name == "slotted" and tree.outer:
            slots, chosen = matcher.select(selector), self._matchers[tree.outer].select_any(pseudo.selectors)
            return {child for child in chosen if page.flat_parents[child] in slots and page.parents[child] == tree.host}
        elif pseudo.name == "part":
            shadows = [self._shadows[host] for host in matcher.select(selector) if host in self._shadows]
            parts = [part for shadow in shadows for part in shadow.having("part")]
            self._budget.spend(len(parts))
            return {part for part in parts if words(pseudo.value) <= words(page.attribute(part, "part"))}
        return frozenset()

    def _add_rule(self, tree: Tree, elements: Elements, selector: Selector, rule: Rule, source: _Source) -> None:
        use, setting = source.use, rule.setting
        block, certain = self._block(rule), use.certain and setting.certain
        if block == _EMPTY or ("," in rule.selectors and not self._is_valid(rule.selectors, use)):
            return
        if selector.pseudo_element and selector.pseudo_element.name.startswith("first-"):
            # How much of the text is on the first line can't be told.
            values = {name: value for name, value in (block.normal | block.important).items() if name in _FIRST_LINE}
            block, certain = Block({}, values), False
        groups = self._by_proximity(tree, elements, rule, use) if setting.scope_root else {-math.inf: elements}
        layer = source.styling.rank(use.full_name(setting.layer)) if setting.layer or use.layer else (math.inf,)
        for proximity, group in groups.items():
            if tree.root in group and tree.outer:
                group = (group - {tree.root}) | {tree.host}
            order = source.position, rule.order
            rank = Rank(_NORMAL, -tree.depth, False, layer, selector.specificity, proximity, order)
            self._add(group, block, rank, certain, setting.needs_container)

    def _by_proximity(self, tree: Tree, elements: Elements, rule: Rule, use: Use) -> dict[float, Elements]:
        """Leave out what lies past the scope's limit, and group the rest by how near their scope's root is."""
        matcher, parents = self._matchers[tree], self._page.parents
        self._budget.spend(len(rule.setting.scope_root) + len(rule.setting.scope_limit))
        roots = matcher.select_any(_parsed(rule.setting.scope_root, use))
        stops = matcher.select_any(_parsed(rule.setting.scope_limit, use))
        groups: defaultdict[float, set[int]] = defaultdict(set)
        for element in elements:
            hops, ancestor = 0, element
            while ancestor != NOWHERE and ancestor not in roots and ancestor not in stops:
                hops, ancestor = hops + 1, parents[ancestor]
            self._budget.spend(hops)
            if ancestor in roots:
                groups[-hops].add(element)
        return dict(groups)

    def _add(
        self,
        elements: Collection[int],
        block: Block,
        rank: Rank,
        certain: bool = True,
        needs_container: bool = False,
    ) -> None:
        self._budget.spend(len(elements))
        if block.normal:
            self._attach(Entry(rank, block.normal, certain, needs_container), elements)
        if block.important:
            rank = rank._replace(origin=_IMPORTANT, context=-rank.context, layer=tuple(-step for step in rank.layer))
            self._attach(Entry(rank, block.important, certain, needs_container), elements)


def _parsed(selectors: str, use: Use) -> tuple[Selector, ...]:
    return parse_selectors(selectors.replace(OWNER, f"{OWNER}{use.owner}") if OWNER in selectors else selectors) or ()


class Declared(NamedTuple):
    values: Values
    important: frozenset[str]


def merge(signature: Signature, in_container: bool, budget: Budget) -> Declared:
    """The winning value of each property. One that turns on a condition that can't be told is UNKNOWN."""
    values: Values = {}
    important: set[str] = set()
    browser: Values = {}
    lower_layers: Values = {}
    layer = None
    for entry in sorted(signature, key=_RANK):
        if entry.needs_container and not in_container:
            continue
        budget.spend(1 + len(entry.values) // 8)
        incoming = entry.values
        if entry.rank.origin == _BROWSER:
            browser = incoming
        if entry.rank[:4] != layer:
            layer, lower_layers = entry.rank[:4], values.copy()
        if not _REVERTING.isdisjoint(incoming.values()):
            earlier = {"revert": browser, "revert-layer": lower_layers}
            incoming = {
                name: earlier[value].get(name, "unset") if value in earlier else value
                for name, value in incoming.items()
            }
        if not entry.certain:
            incoming = {name: value if values.get(name) == value else UNKNOWN for name, value in incoming.items()}
        values.update(incoming)
        if entry.rank.origin == _IMPORTANT:
            important.update(incoming)
    return Declared(values, frozenset(important))
