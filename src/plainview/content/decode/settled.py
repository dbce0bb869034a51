"""Finds how much of an open stream of Markdown can be judged without what follows."""

import re

_TOKEN = re.compile(
    rb"""(?P<line>\n)
    | <!--.*?--> | <[?!](?!--)[^<>]*+> | <[a-z][\w+.-]*+[:@][^\s<>]*+>
    | <(?P<name>[a-z][^\s/<>]*+)(?P<attributes>(?:[^<>=]++|=\s*+(?:"[^"]*+"|'[^']*+'|(?!["'])))*+)(?:>|(?=<))
    # A definition, and a label or a title that runs over its line, go on until a blank line.
    | (?P<link>\]:|!\[[^\[\]\n]*+[\[\n]|\]\([^()\n]*+[(\n]|^\ {0,3}\[[^\]\n]*+\n)
    | (?P<unfinished><[a-z?!])""",
    re.IGNORECASE | re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_BLANK_LINE = re.compile(rb"\n[ \t\r]*+\n")
_VOID = re.compile(rb"area|base|br|col|embed|hr|img|input|meta|source|track|wbr", re.IGNORECASE)
_SHEET = re.compile(rb"style|link", re.IGNORECASE)
_ALWAYS_SHOWN = re.compile(
    rb"a|b|blockquote|center|code|d[dlt]|details|div|em|h[1-6]|i|kbd|li|[ou]l|p|pre|span|strong|su[bp]|summary"
    rb"|table|t[dhr]|tbody|thead|u",
    re.IGNORECASE,
)
_PLAIN_ATTRIBUTES = re.compile(rb'(?:\s+(?:align|class|href|id|name|rel|target|title)="[^"]*")*+\s*', re.IGNORECASE)
# After one of these, an end tag could be mere text.
_QUOTING = re.compile(
    rb"""`|~~~|\\<|<!|\]\(<|^(?>.*?(?:\t|    )).*</|=\s*+(?:"[^"<]*+<|'[^'<]*+<)|<(?:script|textarea)""",
    re.IGNORECASE | re.MULTILINE,
)
# Each level of such elements is searched by itself.
_MAX_NESTING = 16


def settled_end(text: bytes) -> int:
    """The end of the last line after which nothing is open that could hide text."""
    end = at = held_to = searched = 0
    while token := _TOKEN.search(text, at):
        at, name = token.end(), token["name"]
        if token["line"]:
            end = at if at >= held_to else end
        elif token["unfinished"] or (name and _SHEET.fullmatch(name)):
            break
        elif at < held_to and token["link"]:
            continue
        elif token["link"]:
            if not (blank := _BLANK_LINE.search(text, at - 1)):
                break
            held_to = blank.end()
        elif name and _may_hide(name, token["attributes"]):
            if searched > _MAX_NESTING * len(text) or not (closed := _element_end(text, name, at)):
                break
            held_to, searched = max(held_to, closed), searched + closed - at
    return end


def _may_hide(name: bytes, attributes: bytes) -> bool:
    return not (_VOID.fullmatch(name) or (_ALWAYS_SHOWN.fullmatch(name) and _PLAIN_ATTRIBUTES.fullmatch(attributes)))


def _element_end(text: bytes, name: bytes, start: int) -> int:
    """0 if it is not surely closed."""
    depth = 1
    for tag in re.compile(rb"<(/?)%b(?:(?=[\s/])[^<>]*+)?>" % re.escape(name), re.IGNORECASE).finditer(text, start):
        depth += -1 if tag[1] else 1
        if not depth:
            return 0 if _QUOTING.search(text, start, tag.end()) else tag.end()
    return 0
