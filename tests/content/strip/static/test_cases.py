import pytest
from selectolax.lexbor import LexborHTMLParser
from support.css_cases import CASES, NUMBER

from plainview.content.strip.static import find_hidden


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_verdict(case):
    """Hidden text is listed, seen text is not, and the tree is left as it was."""
    tree = LexborHTMLParser(case.page, scripting=True)
    before = tree.html
    found = find_hidden(tree, "https://example.test/", {})
    reasons = [hidden.reason for hidden in found if NUMBER in hidden.node.text_content]
    assert len(reasons) == case.hidden, reasons
    assert tree.html == before
