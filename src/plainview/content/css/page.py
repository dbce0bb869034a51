"""A page's elements in flat lists. Everything else in this package refers to an element by its number."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

DOCUMENT = 0
NOWHERE = -1
NOT_PROSE = frozenset({"script", "style", "title", "noscript", "template"})

_CLASS = re.compile(r"[^ \t\n\r\f]+")


@dataclass(eq=False)
class Tree:
    """The document, or one shadow tree. Its `root` is numbered like an element, and its elements follow."""

    root: int
    end: int
    host: int = NOWHERE
    outer: "Tree | None" = None
    depth: int = 0
    numbers: dict[int, int] = field(default_factory=dict)  # by `mem_id`
    named: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # by tag, .class and #id
    attributes: list[Mapping[str, str | None]] = field(default_factory=list)

    def having(self, name: str) -> list[int]:
        """The elements with an attribute."""
        return self._by_attribute.get(name, [])

    @cached_property
    def _by_attribute(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for element, own in enumerate(self.attributes, self.root + 1):
            for name in own:
                found[name].append(element)
        return found


class Page:
    def __init__(self, parser: LexborHTMLParser, root: LexborNode, quirks: bool) -> None:
        self.is_fragment = root.parent is None
        self.quirks = quirks
        self.nodes: list[LexborNode] = []
        self.tags: list[str] = []
        self.attributes: list[Mapping[str, str | None]] = []
        self.parents: list[int] = []
        self.ends: list[int] = []  # the number after an element's last descendant
        self.trees: list[Tree] = []
        self._add_tree(root, parser.css("*"), NOWHERE, None)
        for tree in self.trees:  # The list grows as shadow trees are found.
            self._add_shadow_trees(tree)
        # As rendered: a shadow root lies under its host, and the host's children lie under their slots, or nowhere.
        self.flat_parents = self.parents
        self.text_parents: dict[int, int] = {}  # where an element's own text lies, if not in the element
        if len(self.trees) > 1:
            self.flat_parents = self.parents.copy()
            for tree in self.trees[1:]:
                self._assign_slots(tree)

    def attribute(self, element: int, name: str) -> str:
        return self.attributes[element].get(name) or ""

    def children(self, element: int) -> Iterator[int]:
        child, end = element + 1, self.ends[element]
        while child < end:
            yield child
            child = self.ends[child]

    def may_have_text(self, element: int) -> bool:
        """False for a small element with no text anywhere in it, such as an icon. A large one is not searched."""
        if self.tags[element] in NOT_PROSE:
            return False
        is_small = self.ends[element] - element < 20 and not (self.is_fragment and element == 1)
        return not is_small or bool(self.nodes[element].text().strip(" \t\n\r\f"))

    def texts(self, element: int) -> list[LexborNode]:
        """The element's own text nodes that are not blank."""
        if self.tags[element] in NOT_PROSE or (element == DOCUMENT and not self.is_fragment):
            return []
        node = self.nodes[element]
        # A fragment's first node stands in for the whole fragment in some of the library's methods.
        child = node if element == DOCUMENT else node.first_child
        found = []
        while child is not None:
            if child.is_text_node and not child.is_empty_text_node:
                found.append(child)
            child = child.next
        return found

    def rendering_order(self) -> range | list[int]:
        """Every element but the document, each after its flat parent."""
        if len(self.trees) == 1:
            return range(1, len(self.nodes))
        children = defaultdict(list)
        for element in range(len(self.nodes) - 1, 0, -1):
            children[self.flat_parents[element]].append(element)
        order, stack = [], children[NOWHERE] + children[DOCUMENT]
        while stack:
            order.append(stack.pop())
            stack += children[order[-1]]
        return order

    @cached_property
    def previous(self) -> list[int]:
        """Each element's previous sibling."""
        previous = [NOWHERE] * len(self.nodes)
        for element, following in enumerate(self.following):
            if following != NOWHERE:
                previous[following] = element
        return previous

    @cached_property
    def following(self) -> list[int]:
        ends = self.ends
        return [
            end if parent >= 0 and end < ends[parent] else NOWHERE
            for end, parent in zip(ends, self.parents, strict=True)
        ]

    def characters(self, element: int) -> int:
        """The length of the element's own text in bytes of UTF-8, which gives wide scripts their due."""
        return sum(len(" ".join((text.text_content or "").split()).encode()) + 1 for text in self.texts(element))

    def _add_tree(self, root: LexborNode, elements: list[LexborNode], host: int, outer: Tree | None) -> None:
        start = len(self.nodes)
        tree = Tree(start, start + len(elements) + 1, host, outer, outer.depth + 1 if outer else 0)
        tree.numbers = numbers = {node.mem_id: number for number, node in enumerate(elements, start + 1)}
        self.trees.append(tree)
        self.nodes += [root, *elements]
        self.tags += ["", *[(node.tag or "").lower() for node in elements]]
        tree.attributes = [node.attributes for node in elements]
        self.attributes += [{}, *tree.attributes]
        self.parents.append(NOWHERE)
        self.parents += [start if (up := node.parent) is None else numbers.get(up.mem_id, start) for node in elements]
        self.ends += range(start + 1, tree.end + 1)
        ends, parents = self.ends, self.parents
        for element in range(tree.end - 1, start, -1):
            if ends[element] > ends[parents[element]]:
                ends[parents[element]] = ends[element]
        named = tree.named
        for element, tag in enumerate(self.tags[start + 1 :], start + 1):
            named[tag].append(element)

    def index_names(self, tree: Tree) -> None:
        """Add classes and ids to `tree.named`. A tree with no style sheet never needs them."""
        fold = str.lower if self.quirks else str
        classes = defaultdict(list)
        for element in tree.having("class"):
            classes[self.attributes[element]["class"]].append(element)
        for text, elements in classes.items():
            for name in _CLASS.findall(fold(text or "")):
                tree.named["." + name] += elements
        for element in tree.having("id"):
            tree.named["#" + fold(self.attribute(element, "id"))].append(element)

    def _add_shadow_trees(self, tree: Tree) -> None:
        hosts = set()
        for element in tree.named.get("template", ()):
            host = self.parents[element]
            is_declared = self.attribute(element, "shadowrootmode").lower() in ("open", "closed")
            if is_declared and host not in hosts and _can_host(self.tags[host]):
                hosts.add(host)
                for content in self.nodes[element].template_fragments()[:1]:
                    self._add_tree(content, content.css("*"), host, tree)

    def _assign_slots(self, tree: Tree) -> None:
        slots = {self.attribute(slot, "name"): slot for slot in reversed(tree.named.get("slot", ()))}
        self.flat_parents[tree.root] = tree.host
        self.text_parents[tree.host] = slots.get("", NOWHERE)
        filled = {slots.get("", NOWHERE)} if self.texts(tree.host) else set()
        for child in self.children(tree.host):
            if self.tags[child] != "template":
                self.flat_parents[child] = slots.get(self.attribute(child, "slot"), NOWHERE)
                filled.add(self.flat_parents[child])
        for slot in filled - {NOWHERE}:  # What a slot holds is only its fallback.
            self.text_parents[slot] = NOWHERE
            for child in self.children(slot):
                self.flat_parents[child] = NOWHERE


def _can_host(tag: str) -> bool:
    return (
        "-" in tag
        or re.fullmatch("article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span", tag)
        is not None
    )


def in_quirks_mode(parser: LexborHTMLParser) -> bool:
    """The parser knows but does not say, except by matching classes without regard to case."""
    probe = parser.create_node("p")
    probe.attrs["class"] = "A"
    return probe.css_matches(".a")
