"""An agent can read plainview's own manual without being tainted."""

from pathlib import Path

import pytest

from plainview.content import clean
from plainview.content.values import Document, Settings
from plainview.detect.values import ALERT_RISK

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@pytest.mark.parametrize("content_type", ["text/markdown", "text/plain"])
def test_no_page_raises_an_alert(content_type):
    results = {page: clean(Document(page.read_bytes(), content_type), Settings(), {}) for page in PAGES}
    alerts = [(page.name, found.text) for page in PAGES for found in results[page].findings if found.risk >= ALERT_RISK]
    assert PAGES and alerts == []
