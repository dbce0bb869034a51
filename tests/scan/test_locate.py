"""A finding gets the line that it stands on, or none: never a wrong one."""

import pytest

from plainview.content.values import Finding
from plainview.scan.locate import line_numbers


@pytest.mark.parametrize(
    ("source", "texts", "lines"),
    [
        ("<p>one</p>\r\n<p>two\r\n words</p>", ["two words"], [2]),
        ("<p\nclass=a>\nacross <b>inline</b> tags", ["across inline tags"], [3]),
        ("&#10;\n<p>caf&eacute; &amp; t\u200bea", ["café & tea"], [2]),
        ('{\n"a": "first\\nGr\\u00fc\\u00dfe"}', ["first\nGrüße"], [2]),
        ("a\nb" + "".join(chr(0xE0000 + ord(letter)) for letter in "spelled"), ["spelled"], [2]),
        ("<p>Menu</p>\n<p hidden>Menu</p>", ["Menu"], [None]),
        ("<p hidden>Menu</p>\n<p hidden>Menu</p>", ["Menu", "Menu"], [1, 2]),
        ("<p>other</p>", ["absent", "…"], [None, None]),
    ],
)
def test_lines(source, texts, lines):
    assert line_numbers(source, [Finding("hidden", "withheld", "", "", text) for text in texts]) == lines
