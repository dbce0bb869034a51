"""Cleans the comments and processing instructions of a page."""

from selectolax.lexbor import LexborNode

from plainview.content.formats.html.tree import new_nodes, path
from plainview.content.inspection import Inspection, within
from plainview.content.strip.comment import Comment, withhold_loose_words


class Comments:
    def __init__(self, inspection: Inspection, nodes: list[LexborNode]) -> None:
        self.changed = False
        self._nodes: dict[str, list[LexborNode]] = {}
        for node in nodes:
            markup = node.html or ""
            # A browser reads a processing instruction as a comment.
            self._nodes.setdefault(markup[4:-3] if node.is_comment_node else markup[1:-1], []).append(node)
        self._comments = {text: Comment(inspection, text) for text in self._nodes}

    def finish(self, where: str) -> None:
        withhold_loose_words(self._comments.values())
        replaced = []
        for text, comment in self._comments.items():
            if not comment.is_quiet:
                nodes = self._nodes[text]
                new = comment.finish(within(where, path(nodes[0])))
                replaced += [(nodes, new)] * (new != text)
        if not replaced:
            return
        # lexbor can only make a comment by parsing one.
        comments = new_nodes("".join(f"<!--{text}-->" for _, text in replaced))
        for (nodes, _), replacement in zip(replaced, comments, strict=True):
            for node in nodes:
                node.replace_with(replacement)
        self.changed = True
