"""The one walk over a tree, which sorts its text into runs and gathers all else that must be read."""

from collections.abc import Container
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from plainview.content.html.source import names
from plainview.content.html.tree import LEADING_BREAK, RAW_TEXT

BLOCKS = names(
    "address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption"
    " figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li main menu nav ol optgroup p section select"
    " summary table tbody td text tfoot th thead tr ul"
)
_CODE = frozenset({"script", "style", "noscript"})
_STANDALONE = frozenset({"textarea", "option", "title"})
_FRAMES = frozenset({"embed", "frame", "iframe", "object"})
_SPECIAL = RAW_TEXT | LEADING_BREAK | _STANDALONE | _FRAMES | {"template", "svg", "math", "-comment", None}
# A block this short may be one word of a sentence, so the next block is read together with it.
_SHORT_BLOCK = 14
BARE_NAMES = 3


class Run:
    """Text nodes that read as one passage. A piece whose node is None only keeps its neighbours apart."""

    __slots__ = ("box", "first", "length", "nodes", "pieces", "role")

    def __init__(self, first: LexborNode, text: str, box: int, role: str) -> None:
        self.first = first
        self.nodes: list[LexborNode | None] = [first]
        self.pieces = [text]
        # The block that is being read, and how much text it has had.
        self.box = box
        self.length = len(text)
        # The tag of an element whose text stands alone, such as "textarea"; else "".
        self.role = role

    def extend(self, node: LexborNode, text: str, box: int, gap: str) -> bool:
        """Take the next text node, if it belongs here. `gap` is the blank space before it."""
        if box != self.box:
            if self.length > _SHORT_BLOCK or self.role:
                return False
            self.box, self.length, gap = box, 0, "\n\n"
        elif not gap and text[0].isupper() and self.pieces[-1][-1].islower():
            # Style often sets inline elements apart, and a capital inside a word is rare.
            gap = " "
        self.nodes += (None, node) if gap else (node,)
        self.pieces += (gap, text) if gap else (text,)
        self.length += len(text)
        return True


@dataclass(slots=True)
class Survey:
    """`inert` is the text of ordinary templates; `code` has the text nodes of scripts, styles and noscript."""

    visible: list[Run] = field(default_factory=list)
    hidden: list[Run] = field(default_factory=list)
    inert: list[Run] = field(default_factory=list)
    code: list[LexborNode] = field(default_factory=list)
    comments: list[LexborNode] = field(default_factory=list)
    attributes: set[tuple[str, str | None]] = field(default_factory=set)
    # Elements with several attributes that have no value.
    wordy: list[LexborNode] = field(default_factory=list)
    roots: list[LexborNode] = field(default_factory=list)
    delicate: list[LexborNode] = field(default_factory=list)
    frames: list[LexborNode] = field(default_factory=list)
    shadow_roots: list[LexborNode] = field(default_factory=list)


def survey(root: LexborNode | None, hidden: Container[int], *, inert: bool) -> Survey:
    """`hidden` has the `mem_id` of each hidden text node."""
    result = Survey()
    pending = [(root, inert)] if root else []
    while pending:
        node, inert = pending.pop()
        walk = _Walk(result, hidden, inert)
        walk.run(node)
        result.roots.append(node)
        pending += walk.templates
    return result


class _Walk:
    def __init__(self, result: Survey, hidden: Container[int], inert: bool) -> None:
        self.templates: list[tuple[LexborNode, bool]] = []
        self._result = result
        self._hidden = hidden
        self._inert = inert
        self._shown = result.inert if inert else result.visible
        # The block that each inline element lies in, and the tags of the blocks that have a role, by `mem_id`.
        self._boxes: dict[int, int] = {}
        self._roles: dict[int, str] = {}
        self._in_foreign = False

    def run(self, root: LexborNode) -> None:
        boxes, add_attributes, add_text = self._boxes, self._result.attributes.update, self._add_text
        gap = ""
        for node in root.traverse(include_text=True):
            tag = node.tag
            if tag == "-text":
                text = node.text_content
                if text and not text.isspace():
                    add_text(node, text, gap)
                    gap = ""
                elif not gap:
                    gap = " "
                continue
            if attributes := node.attributes:
                add_attributes(attributes.items())
                if len(attributes) >= BARE_NAMES and not all(attributes.values()):
                    self._result.wordy.append(node)
            if tag in BLOCKS:
                continue
            if tag == "br":
                gap = "\n"
            elif tag in _SPECIAL:
                self._add_special(node, tag, attributes)
            elif node.first_child:
                box = parent.mem_id if (parent := node.parent) else 0
                boxes[node.mem_id] = boxes.get(box, box)

    def _add_text(self, node: LexborNode, text: str, gap: str) -> None:
        parent = node.parent
        box = self._boxes.get(box := parent.mem_id if parent else 0, box)
        role = self._roles.get(box, "")
        if role in _CODE:
            self._result.code.append(node)
            return
        runs = self._result.hidden if node.mem_id in self._hidden else self._shown
        if role == "title" and runs and not runs[-1].role:
            runs.insert(-1, Run(node, text, box, role))  # An icon's title does not end the sentence around it.
        elif not runs or (role and box != runs[-1].box) or not runs[-1].extend(node, text, box, gap):
            runs.append(Run(node, text, box, role))

    def _add_special(self, node: LexborNode, tag: str | None, attributes: dict[str, str | None]) -> None:
        if tag == "-comment" or (tag is None and not node.is_element_node):
            self._result.comments.append(node)
        elif tag == "template":
            is_shadow = (attributes.get("shadowrootmode") or "").lower() in ("open", "closed")
            self.templates += [(part, self._inert or not is_shadow) for part in node.template_fragments()[:1]]
            self._result.shadow_roots += [node] * is_shadow
        elif tag in ("svg", "math"):
            self._in_foreign = True
        elif tag in _FRAMES:
            self._result.frames.append(node)
        if tag in _CODE or tag in _STANDALONE:
            self._roles[node.mem_id] = tag
        if tag in LEADING_BREAK or tag == "plaintext" or (tag in RAW_TEXT and self._in_foreign):
            self._result.delicate.append(node)
