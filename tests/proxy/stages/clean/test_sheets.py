"""A style sheet that is slow or fails costs neither the page nor the reader's knowing of it."""

import socket

import pytest
from support.proxy import eventually, running_proxy

from plainview.content.marks import remove_marks

HIDING = ".note { display: none }"
PAGE = "<!doctype html><title>Shop</title>{}<p>Opening hours<p class=note>The quiet heron counts lanterns tonight."
NOTICE = "style sheet could not be read"


@pytest.fixture(scope="module")
def proxy():
    with running_proxy("127.0.0.1:*", policy="content.sheet_timeout = 2") as proxy:
        yield proxy


def page_with(site, *sheets):
    return site.serve("/", PAGE.format("".join(f'<link rel=stylesheet href="{sheet}">' for sheet in sheets)))


def unread(proxy, url):
    return [entry.get("unread_sheets") for entry in proxy.audit() if entry["url"] == url][-1]


@pytest.mark.parametrize("status", [403, 429, 503])
def test_a_failing_sheet_is_named_to_the_owner_and_told_to_the_reader(proxy, site, status):
    reply = proxy.fetch(url := page_with(site, sheet := site.serve("/a.css", HIDING, status=status)))
    assert NOTICE in reply.text and NOTICE not in remove_marks(reply.text)
    assert (reply.headers["Plainview-Unread-Sheets"], reply.headers["Plainview-Risk"]) == ("1", "0")
    assert unread(proxy, url) == [{"url": sheet, "reason": f"The origin answered {status}."}]
    eventually(lambda: any(event.get("url") == sheet for event in proxy.events))


def test_a_silent_host_holds_up_neither_the_page_nor_its_other_sheets(proxy, site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        fonts = [f"http://127.0.0.1:{silent.getsockname()[1]}/{number}.css" for number in range(40)]
        reply = proxy.fetch(url := page_with(site, *fonts, site.serve("/a.css", HIDING)))
    assert "Opening hours" in reply.text and "heron" not in reply.text and NOTICE in reply.text
    assert reply.headers["Plainview-Unread-Sheets"] == "40" and "2 s" in unread(proxy, url)[0]["reason"]


def test_a_sheet_that_does_not_exist_hides_nothing_from_anyone(proxy, site):
    reply = proxy.fetch(url := page_with(site, "/absent.css"))
    assert NOTICE not in reply.text and "Plainview-Unread-Sheets" not in reply.headers and not unread(proxy, url)


def test_a_sheet_that_the_policy_refuses_is_logged_and_told_to_the_reader(proxy, site, other_site):
    reply = proxy.fetch(url := page_with(site, sheet := other_site.serve("/a.css", HIDING)))
    assert reply.headers["Plainview-Unread-Sheets"] == "1" and unread(proxy, url)[0]["url"] == sheet
    assert reply.text.count(NOTICE) == 1 and "<title>Shop</title>" in reply.text and not other_site.connections
    assert NOTICE not in proxy.fetch(url, headers={"User-Agent": "Chrome/156", "Sec-Fetch-Dest": "empty"}).text


def test_the_guard_withholds_what_a_sheet_hides_that_only_the_browser_gets(site, page):
    def second_time_lucky(handler):
        site.serve("/a.css", HIDING)
        handler.send_error(503)

    page.goto(page_with(site, site.handle("/a.css", second_time_lucky)))
    eventually(lambda: "heron" not in page.content())
    assert NOTICE not in page.content()
