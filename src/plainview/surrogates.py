"""A script that shortens a text can cut an emoji in two. JSON carries the half as an escape, which parsers reject."""

import re

# An escaped backslash and a whole pair are matched too, so that no match starts inside one.
_ESCAPE = re.compile(rb"\\\\|\\u(?i:d[89ab]..\\ud[c-f]..|(d[89a-f]..))")


def without_lone_surrogates(json_text: bytes) -> bytes:
    """With U+FFFD in the place of each."""
    if b"\\ud" not in json_text and b"\\uD" not in json_text:
        return json_text
    return _ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], json_text)
