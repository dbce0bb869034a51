import pytest

from plainview.policy.leaks.url_extraction import in_sheet


@pytest.mark.parametrize(
    ("css", "target"),
    [
        (r'p{background:url("/\61.png")}', "/a.png"),
        (r"p{background:url(/\61 b.png)}", "/ab.png"),
        (r"p{background:url(/a\(1\).png)}", "/a(1).png"),
        (r'@import "a\2e css"; /* url(/b.png) */', "/a.css"),
        ('p{background:url("/*/a.png")} /* b */', "/*/a.png"),
    ],
)
def test_a_sheets_addresses_are_read_as_a_browser_reads_them(css, target):
    assert [found.target for found in in_sheet(css, "https://example.test/")] == [target]
