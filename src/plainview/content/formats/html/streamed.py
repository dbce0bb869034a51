"""A page that React streamed sends each late block hidden, with a script that moves it to its placeholder."""

import re
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from plainview.content.formats.html.tree import all_nodes, parse

# $RC and $RR name the placeholder first, and $RS the block.
_CALL = re.compile(r"""\$R([CRS])\(["']([^"']{1,80})["'], ?["']([^"']{1,80})["']""")
_EMPTY = re.compile(r"<template[^<>]*></template>")
_MOST_MOVES = 2000
# A block that is moved into another is copied again with it.
_MOST_COPIES = 8


def with_blocks_in_place(tree: LexborHTMLParser, *, fragment: bool) -> tuple[LexborHTMLParser, dict[int, int]] | None:
    """A copy as those scripts would leave it, and each node's position in `tree` by its `mem_id` in the copy."""
    if not tree.css_first("template[id]"):
        return None
    scripts = (script.text() for script in tree.css("script:not([src])"))
    calls = list(islice((call for text in scripts for call in _CALL.findall(text)), _MOST_MOVES))
    if not calls:
        return None
    copy = parse(tree.html or "", fragment=fragment)
    nodes = list(all_nodes(copy))
    if [node.tag for node in nodes] != [node.tag for node in all_nodes(tree)]:
        return None
    positions = {node.mem_id: position for position, node in enumerate(nodes)}
    by_id = {node.id: node for node in reversed(nodes) if node.is_element_node}
    copies_left = _MOST_COPIES * len(nodes)
    for kind, *names in calls:
        placeholder, block = (by_id.pop(name, None) for name in (reversed(names) if kind == "S" else names))
        if copies_left > 0 and placeholder and block and _can_move(block, placeholder):
            copies_left -= _move(block, placeholder, positions, by_id)
    return copy, positions


def _can_move(block: LexborNode, placeholder: LexborNode) -> bool:
    """The library's copy of a template loses its content."""
    return placeholder.tag == "template" and all(
        inner.mem_id != placeholder.mem_id and _EMPTY.fullmatch(inner.html or "") for inner in block.css("template")
    )


def _move(
    block: LexborNode, placeholder: LexborNode, positions: dict[int, int], by_id: dict[str | None, LexborNode]
) -> int:
    """Returns how many nodes were copied."""
    count = 0
    for child in list(block.iter(include_text=True)):
        placeholder.insert_before(child)
        pairs = zip(_subtree(child), _subtree(placeholder.prev or child), strict=True)
        for old, new in pairs:
            positions[new.mem_id] = positions.pop(old.mem_id)
            count += 1
            if new.is_element_node and new.id in by_id:
                by_id[new.id] = new
        child.decompose()
    return count


def _subtree(node: LexborNode) -> list[LexborNode]:
    return list(node.traverse(include_text=True)) if node.is_element_node else [node]
