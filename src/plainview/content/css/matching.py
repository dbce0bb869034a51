"""Matching selectors, a set of elements at a time.

lexbor's matcher walks the whole tree for each selector, and backtracks: six descendant combinators over a hundred
nested elements take it a third of a second, and each further one multiplies that. Sets never backtrack.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from collections.abc import Set as AbstractSet
from functools import cached_property

from plainview.content.css.limits import Budget
from plainview.content.css.page import NOWHERE, Page, Tree
from plainview.content.css.selectors import NEVER_AT_REST, Compound, Selector, Simple
from plainview.content.css.states import States
from plainview.content.css.syntax import words

type Elements = AbstractSet[int]

_NONE: Elements = frozenset()
_OPERATORS: dict[str, Callable[[str, str], bool]] = {
    "=": str.__eq__,
    "~=": lambda value, wanted: wanted in value.split(),
    "|=": lambda value, wanted: value == wanted or value.startswith(wanted + "-"),
    "^=": lambda value, wanted: bool(wanted) and value.startswith(wanted),
    "$=": lambda value, wanted: bool(wanted) and value.endswith(wanted),
    "*=": lambda value, wanted: bool(wanted) and wanted in value,
}
_CASELESS_VALUES = words("align checked color dir disabled enctype face lang media method rel selected target type")


class Matcher:
    """Answers for one tree. The tree's root stands for its host, and only `:host` matches it."""

    def __init__(self, page: Page, tree: Tree, outer: "Matcher | None", budget: Budget) -> None:
        self._page = page
        self._tree = tree
        self._outer = outer
        self._budget = budget
        self._simples: dict[Simple, Elements] = {}
        self._compounds: dict[Compound, Elements] = {}
        self._places: dict[tuple[bool, bool, tuple[Selector, ...]], dict[int, list[int]]] = {}
        self._sorted: dict[Compound, list[int]] = {}

    def select(self, selector: Selector) -> Elements:
        """The elements that a selector matches, or whose pseudo-element it matches."""
        self._budget.spend(10 * len(selector.steps))
        steps = selector.steps
        found = self._compound(steps[-1][1])
        if not found or len(steps) == 1:
            return found
        found = self._compound(steps[0][1])
        for combinator, compound in steps[1:]:
            if not found:
                break
            found = (
                self._descendants(found, compound) if combinator == " " else self._forward(found, combinator, compound)
            )
        return found

    def select_any(self, selectors: Iterable[Selector]) -> Elements:
        found: set[int] = set()
        for selector in selectors:
            found |= (matched := self.select(selector))
            self._budget.spend(len(matched) // 4)
        return found

    def within(self, roots: Elements) -> Elements:
        """These elements and everything in them."""
        return roots | self._descendants(roots, ())

    @cached_property
    def names(self) -> set[str]:
        """The keys under which a sheet may have filed a selector that matches here."""
        self._page.index_names(self._tree)
        return {"", *map(str.lower, self._tree.named)}

    @cached_property
    def _all(self) -> Elements:
        return frozenset(range(self._tree.root + 1, self._tree.end))

    def _compound(self, compound: Compound) -> Elements:
        if (found := self._compounds.get(compound)) is None:
            found = self._all
            names_first = sorted(compound, key=lambda simple: simple.kind != "name") if compound[1:] else compound
            for index, simple in enumerate(names_first):
                found = found & self._simple(simple) if index else self._simple(simple)
                self._budget.spend(1 + len(found) // 4)
                if not found:
                    break
            self._compounds[compound] = found
        return found

    def _simple(self, simple: Simple) -> Elements:
        if (found := self._simples.get(simple)) is None:
            if simple.kind == "name":
                name = simple.name.lower() if self._page.quirks else simple.name
                found = frozenset(self._tree.named.get(name, ()) if self.names else ())
            elif simple.kind == "[":
                found = self._attribute(simple)
            else:
                found = _NONE if simple.kind in NEVER_AT_REST else self._pseudo_class(simple)
            self._simples[simple] = found
        return found

    def _attribute(self, simple: Simple) -> Elements:
        elements, attributes, name = self._tree.having(simple.name), self._page.attributes, simple.name
        self._budget.spend(1 + len(elements))
        if not simple.operator:
            return frozenset(elements)
        test = _OPERATORS[simple.operator.removesuffix("i")]
        fold = str.lower if simple.operator.endswith("i") or name in _CASELESS_VALUES else str
        wanted = fold(simple.value)
        return {element for element in elements if test(fold(attributes[element][name] or ""), wanted)}

    def _pseudo_class(self, simple: Simple) -> Elements:
        match simple.kind:
            case "is":
                return self.select_any(simple.selectors)
            case "has":
                return {element for selector in simple.selectors for element in self._anchors(selector)} & self._all
            case "host" | "host-context":
                return {self._tree.root} if self._host_matches(simple) else _NONE
            case "owner":
                return {self._tree.numbers.get(simple.offset, self._tree.root)}
            case "not":
                self._budget.spend(len(self._all) // 4)
                return self._all - self.select_any(simple.selectors)
        self._budget.spend(len(self._all))
        states = States(self._page, self._tree)
        if simple.kind == "lang":
            return states.inheriting("lang", lambda value: _OPERATORS["|="](value, simple.value))
        if simple.kind == "dir":
            return states.inheriting("dir", lambda value: (value == "rtl") == (simple.value == "rtl"))
        return self._nth(simple) if simple.kind.startswith("nth-") else states.elements(simple.kind)

    def _host_matches(self, simple: Simple) -> bool:
        if not self._outer or not simple.selectors:
            return self._outer is not None
        matched = self._outer.select_any(simple.selectors)
        return self._tree.host in (self._outer.within(matched) if simple.kind == "host-context" else matched)

    def _nth(self, simple: Simple) -> Elements:
        by_type, from_end, step = simple.kind.endswith("type"), "last" in simple.kind, simple.step
        if not by_type and not simple.selectors and (step, simple.offset) == (0, 1):
            neighbours = self._page.following if from_end else self._page.previous
            return {element for element in self._all if neighbours[element] == NOWHERE}
        if (counting := (by_type, from_end, simple.selectors)) not in self._places:
            self._places[counting] = self._by_place(*counting)
        found: set[int] = set()
        for place, elements in self._places[counting].items():
            distance = place - simple.offset
            if distance == 0 or (step and distance % step == 0 and distance // step > 0):
                found.update(elements)
        return found

    def _by_place(self, by_type: bool, from_end: bool, among: tuple[Selector, ...]) -> dict[int, list[int]]:
        parents, tags = self._page.parents, self._page.tags
        counts: dict[object, int] = {}
        found = defaultdict(list)
        for element in sorted(self.select_any(among) if among else self._all, reverse=from_end):
            family = (parents[element], tags[element]) if by_type else parents[element]
            counts[family] = place = counts.get(family, 0) + 1
            found[place].append(element)
        return found

    def _descendants(self, ancestors: Elements, compound: Compound) -> Elements:
        if (candidates := self._sorted.get(compound)) is None:
            candidates = self._sorted[compound] = sorted(self._compound(compound))
            self._budget.spend(len(candidates) // 2)
        found: set[int] = set()
        ends, covered = self._page.ends, 0
        for ancestor in sorted(ancestors):
            if ancestor >= covered:
                covered = ends[ancestor]
                found.update(candidates[bisect_left(candidates, ancestor + 1) : bisect_left(candidates, covered)])
        self._budget.spend(len(ancestors) + len(found) // 4)
        return found

    def _forward(self, sources: Elements, combinator: str, compound: Compound) -> Elements:
        page, candidates = self._page, self._compound(compound)
        if combinator == "~":
            return self._reachable(sources, page.following) & candidates
        if len(candidates) < 4 * len(sources):
            self._budget.spend(len(candidates))
            links = page.parents if combinator == ">" else page.previous
            return {element for element in candidates if links[element] in sources}
        if combinator == ">":
            reached = {child for source in sources for child in page.children(source)}
        else:
            reached = {page.following[source] for source in sources}
        self._budget.spend(len(sources) + len(reached))
        return reached & candidates

    def _anchors(self, selector: Selector) -> Elements:
        """The elements from which a relative selector finds something: its steps, walked backwards."""
        found = self._all
        for combinator, compound in reversed(selector.steps):
            found = found & self._compound(compound)
            self._budget.spend(1 + len(found))
            links = self._page.parents if combinator in " >" else self._page.previous
            found = self._reachable(found, links) if combinator in " ~" else {links[element] for element in found}
        return found

    def _reachable(self, sources: Elements, links: list[int]) -> Elements:
        reached = set()
        for element in sources:
            while (element := links[element]) != NOWHERE and element not in reached:
                reached.add(element)
        self._budget.spend(len(sources) + len(reached))
        return reached
