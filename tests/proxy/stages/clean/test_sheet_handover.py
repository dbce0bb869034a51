"""A browser gets the sheet that the proxy fetched for its page, if the origin would have sent it the same."""

import gzip

import pytest

CHROMIUM = {"User-Agent": "Mozilla/5.0 Chrome/150.0", "Accept-Encoding": "gzip", "Cookie": "theme=dark"}
FOR_SHEET = CHROMIUM | {"Accept": "text/css,*/*;q=0.1", "Sec-Fetch-Dest": "style"}
SHEET = gzip.compress(b".note { display: none }")


def open_page(proxy, site, vary="Accept-Encoding"):
    sheet = site.serve("/a.css", SHEET, {"Content-Encoding": "gzip", "Vary": vary})
    page = site.serve("/", "<link rel=stylesheet href=a.css><p class=note>The quiet heron counts lanterns tonight.")
    assert "heron" not in proxy.fetch(page, headers=CHROMIUM | {"Accept": "text/html"}).text
    return sheet


def test_it_is_handed_over_once_and_logged(proxy, site):
    sheet = open_page(proxy, site)
    for times in (1, 2):
        assert proxy.fetch(sheet, headers=FOR_SHEET).body == SHEET
        assert site.targets.count("/a.css") == times
    assert [entry["status"] for entry in proxy.audit() if entry["url"] == sheet] == [200, 200]


@pytest.mark.parametrize(
    "other",
    [
        {"Cookie": "theme=light"},
        {"Origin": "http://example.test"},
        {"X-Preview": "1"},
        {"Cache-Control": "no-cache"},
        {"Accept-Encoding": "identity"},
        {"Sec-Fetch-Site": "cross-site"},
        {"DPR": "2"},
    ],
    ids=lambda other: next(iter(other)),
)
def test_another_request_goes_to_the_origin(proxy, site, other):
    proxy.fetch(open_page(proxy, site, vary="DPR"), headers=FOR_SHEET | other)
    assert site.targets.count("/a.css") == 2


def test_another_task_does_not_get_it(proxy, site):
    sheet = open_page(proxy, site)
    with proxy.owner() as owner:
        owner.start()
    proxy.fetch(sheet, headers=FOR_SHEET)
    assert site.targets.count("/a.css") == 2
