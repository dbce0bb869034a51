"""Resolves HTML's character references."""

import html
import re

_LONG_NUMBER = re.compile(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*")


def unescape(text: str) -> str:
    """`html.unescape` raises an error at a number of thousands of digits, where a browser reads on."""
    return html.unescape(_LONG_NUMBER.sub(r"&#\1", text)) if "&" in text else text
