"""The one walk over a tree, which gathers all that must be read, and the sorting of its text into runs."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from plainview.content.formats.html.source import names
from plainview.content.formats.html.tree import LEADING_BREAK, RAW_TEXT, is_shadow_root, trees
from plainview.content.strip.thresholds import FRAME_TAGS, LABEL_ATTRIBUTES

BLOCKS = names(
    "address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption"
    " figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li main menu nav ol optgroup p section select"
    " summary table tbody td text tfoot th thead tr ul"
)
_CODE = frozenset({"script", "style", "noscript"})
_STANDALONE = frozenset({"textarea", "option", "title"})
_FRAMES = frozenset(FRAME_TAGS)
_SPECIAL = RAW_TEXT | LEADING_BREAK | _STANDALONE | _FRAMES | {"template", "svg", "math", "-comment", None}
# A block this short may be one word of a sentence, so the next block is read together with it.
_SHORT_BLOCK = 14
BARE_NAMES = 3
_LABELS = frozenset(LABEL_ATTRIBUTES)
# These tags end a drawing or a formula, so no child of theirs is foreign.
_NEVER_FOREIGN = names("body div head li p span")

# A text node's position, the node, its text, the blank space before it, and the `mem_id` and role of its block.
type Text = tuple[int, LexborNode, str, str, int, str]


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


class Runs(NamedTuple):
    visible: list[Run]
    hidden: list[Run]
    inert: list[Run]


@dataclass(slots=True)
class Survey:
    """A position is a node's place in the traversal of `roots`, so it holds for any parse of the same source."""

    texts: list[Text] = field(default_factory=list)
    # Of ordinary templates.
    inert_texts: list[Text] = field(default_factory=list)
    # The text nodes of scripts, styles and noscript.
    code: list[LexborNode] = field(default_factory=list)
    comments: list[LexborNode] = field(default_factory=list)
    attributes: set[tuple[str, str | None]] = field(default_factory=set)
    # Elements with several attributes that have no value.
    wordy: list[LexborNode] = field(default_factory=list)
    roots: list[LexborNode] = field(default_factory=list)
    delicate: list[LexborNode] = field(default_factory=list)
    frames: dict[int, LexborNode] = field(default_factory=dict)  # by position
    # The position, the element and the name of each attribute that a snapshot reads as text.
    labels: list[tuple[int, LexborNode, str]] = field(default_factory=list)
    shadow_roots: list[LexborNode] = field(default_factory=list)
    _all_shown: Runs | None = None

    def runs(self, hidden: Container[int] = ()) -> Runs:
        """`hidden` has the position of each hidden text node."""
        unseen = [text for text in self.texts if text[0] in hidden]
        if unseen:
            return Runs(_join([t for t in self.texts if t[0] not in hidden]), _join(unseen), _join(self.inert_texts))
        self._all_shown = self._all_shown or Runs(_join(self.texts), [], _join(self.inert_texts))
        return self._all_shown


def _join(texts: list[Text]) -> list[Run]:
    runs: list[Run] = []
    for _, node, text, gap, box, role in texts:
        if role == "title" and runs and not runs[-1].role:
            runs.insert(-1, Run(node, text, box, role))  # An icon's title does not end the sentence around it.
        elif not runs or (role and box != runs[-1].box) or not runs[-1].extend(node, text, box, gap):
            runs.append(Run(node, text, box, role))
    return runs


def survey(top: LexborNode | None, *, inert: bool = False) -> Survey:
    result = Survey()
    position = 0
    for root, is_template in trees(top):
        result.roots.append(root)
        position = _Walk(result, inert or is_template).run(root, position)
    return result


class _Walk:
    def __init__(self, result: Survey, inert: bool) -> None:
        self._result = result
        self._texts = result.inert_texts if inert else result.texts
        # The block that each inline element lies in, and the tags of the blocks that have a role, by `mem_id`.
        self._boxes: dict[int, int] = {}
        self._roles: dict[int, str] = {}
        self._in_foreign = False

    def run(self, root: LexborNode, start: int) -> int:
        """Returns the position after the last."""
        result, texts, boxes, roles = self._result, self._texts, self._boxes, self._roles
        add_attributes = result.attributes.update
        code: list[Text] = []
        gap = ""
        position = start - 1
        for position, node in enumerate(root.traverse(include_text=True), start):
            tag = node.tag
            if tag == "-text":
                text = node.text_content
                if text and not text.isspace():
                    box = parent.mem_id if (parent := node.parent) is not None else 0
                    role = roles.get(box := boxes.get(box, box), "")
                    (code if role in _CODE else texts).append((position, node, text, gap, box, role))
                    gap = ""
                elif not gap:
                    gap = " "
                continue
            if attributes := node.attributes:
                add_attributes(attributes.items())
                if not _LABELS.isdisjoint(attributes):
                    result.labels += [(position, node, name) for name in attributes if name in _LABELS]
                if len(attributes) >= BARE_NAMES and not all(attributes.values()):
                    result.wordy.append(node)
            if tag in BLOCKS:
                continue
            if tag == "br":
                gap = "\n"
            elif tag in _SPECIAL:
                self._add_special(position, node, tag)
            elif node.first_child:
                box = parent.mem_id if (parent := node.parent) else 0
                boxes[node.mem_id] = boxes.get(box, box)
        result.code += [text[1] for text in code]
        return position + 1

    def _add_special(self, position: int, node: LexborNode, tag: str | None) -> None:
        if tag == "-comment" or (tag is None and not node.is_element_node):
            self._result.comments.append(node)
        elif tag == "template":
            self._result.shadow_roots += [node] * is_shadow_root(node)
        elif tag in ("svg", "math"):
            self._in_foreign = True
        elif tag in _FRAMES:
            self._result.frames[position] = node
        if tag in _CODE or tag in _STANDALONE:
            self._roles[node.mem_id] = tag
        may_be_foreign = self._in_foreign and not (node.parent and node.parent.tag in _NEVER_FOREIGN)
        if tag in LEADING_BREAK or tag == "plaintext" or (tag in RAW_TEXT and may_be_foreign):
            self._result.delicate.append(node)
