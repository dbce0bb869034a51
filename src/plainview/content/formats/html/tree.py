"""Parses HTML and writes it back, around the places where lexbor's output would not parse to the same tree."""

from collections.abc import Iterator
from itertools import chain

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from plainview.content.formats.html.source import check_limits, doctype
from plainview.content.garbage import free_later
from plainview.content.limits import HALVED_BYTES

# lexbor writes the text in these unescaped, which is right only in the HTML namespace.
RAW_TEXT = frozenset({"iframe", "noembed", "noframes", "noscript", "plaintext", "script", "style", "xmp"})
# The parser drops a line break at the start of these.
LEADING_BREAK = frozenset({"listing", "pre", "textarea"})

_BARE_DOCTYPE = "<!DOCTYPE html>"
_PATH_STEPS = 4


def parse(source: str, *, fragment: bool) -> LexborHTMLParser:
    check_limits(source)
    return _parse(source, fragment)


def _parse(source: str, fragment: bool) -> LexborHTMLParser:
    # Without events, an option is not copied into <selectedcontent>: the browser will do that.
    options = LexborDocumentOptions.WO_EVENTS
    return LexborHTMLParser(source, is_fragment=fragment, fragment_tag="template", options=options, scripting=True)


def top(tree: LexborHTMLParser) -> LexborNode | None:
    """The node whose traversal covers everything, comments outside `<html>` included."""
    root = tree.root
    return root and (root.parent or root)


def trees(root: LexborNode | None) -> Iterator[tuple[LexborNode, bool]]:
    """The root and the content of each template under it, which a traversal leaves out, and whether that is inert."""
    pending = [(root, False)] if root else []
    while pending:
        root, is_inert = pending.pop()
        yield root, is_inert
        for template in root.css("template"):
            pending += [(part, is_inert or not is_shadow_root(template)) for part in template.template_fragments()[:1]]


def all_nodes(tree: LexborHTMLParser) -> Iterator[LexborNode]:
    """In the order that gives each node its position."""
    return chain.from_iterable(root.traverse(include_text=True) for root, _ in trees(top(tree)))


def is_shadow_root(template: LexborNode) -> bool:
    return template.attrs.sget("shadowrootmode").lower() in ("open", "closed")


def new_nodes(markup: str) -> list[LexborNode]:
    root = _parse(markup, fragment=True).root
    return list(root.iter(include_text=True)) if root else []


def is_foreign(element: LexborNode) -> bool:
    return (element.html_pretty(tag_with_ns=True) or "").startswith(("<svg:", "<math:"))


def plain_doctype(original: str) -> str:
    """A doctype that says nothing, and selects the same quirks mode."""
    return "" if _parse(f"{original}<p><table>", fragment=False).css_first("p table") else _BARE_DOCTYPE


def serialise(
    tree: LexborHTMLParser, doctype_text: str, delicate: list[LexborNode], *, fragment: bool
) -> tuple[str, bool | None]:
    """The tree as markup, and whether that parses to the same tree; None if it even gives elements that were not there.

    `delicate` has the tree's LEADING_BREAK elements, and those RAW_TEXT ones that may be foreign. The tree is spent.
    """
    expected = tree.html or ""
    markup = (tree.html or "") if [element for element in delicate if _protect(element)] else expected
    if any(element.tag == "plaintext" and not is_foreign(element) for element in delicate):
        markup = markup.rpartition("</plaintext>")[0]
    markup = _with_doctype(markup, doctype_text).replace("\r", "&#13;")
    again = _parse(markup, fragment)
    if len(markup) in HALVED_BYTES:
        free_later(again)
    if (written := again.html or "") == expected or _with_doctype(written, "") == _with_doctype(expected, ""):
        return markup, True
    return markup, False if _elements(again) <= _elements(tree) else None


def _with_doctype(markup: str, text: str) -> str:
    """lexbor drops the identifiers of a doctype, and they decide the quirks mode."""
    written = doctype(markup)
    if written == text:
        return markup
    return markup.replace(written, text, 1) if written else text + markup


def _protect(element: LexborNode) -> bool:
    """Change the element's text so that it is written correctly, and say whether that was needed."""
    if element.tag in LEADING_BREAK:
        first = element.first_child
        if first and (first.text_content or "").startswith("\n") and not is_foreign(element):
            first.insert_before("\n")
            return True
        return False
    texts = [(node, text) for node in element.iter(include_text=True) if (text := node.text_content)]
    needed = any("<" in text or "&" in text for _, text in texts) and is_foreign(element)
    for node, text in texts if needed else ():
        node.replace_with(text.replace("&", "&amp;").replace("<", "&lt;"))
    return needed


def _elements(tree: LexborHTMLParser) -> set[tuple[object, ...]]:
    # A stray end tag makes an empty paragraph or a line break.
    found: set[tuple[object, ...]] = {("p",), ("br",), ("tbody",), ("tr",), ("colgroup",)}
    for node in (node for root, _ in trees(top(tree)) for node in root.traverse() if node.is_element_node):
        found.add(((node.tag or "").lower(), *((name.lower(), value) for name, value in node.attributes.items())))
    return found


def ancestors(node: LexborNode, limit: int) -> Iterator[LexborNode]:
    """The nearest elements around a node, from the inside out, starting with itself if it is one."""
    current: LexborNode | None = node
    while current and limit:
        if current.is_element_node:
            limit -= 1
            yield current
        current = current.parent


def path(node: LexborNode) -> str:
    """Where a node is, for a person: `main > div#cart > p.note`."""
    steps = []
    for element in ancestors(node, _PATH_STEPS):
        tag = (element.tag or "")[:30]
        if name := element.id:
            steps.append(f"{tag}#{name[:30]}")
            break
        classes = element.attrs.sget("class").split(None, 1)
        steps.append(f"{tag}.{classes[0][:30]}" if classes else tag)
        if tag in ("body", "head"):
            break
    return " > ".join(reversed(steps)) or "top level"
