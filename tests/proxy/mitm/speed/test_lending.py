"""The proxy's requests for a page's style sheets, and the browser's that follow, share connections."""

import pytest
from support.http2 import Http2Site
from support.proxy import eventually, running_proxy
from support.site import Site

from plainview.proxy.mitm.speed.moving import CONNECTIONS_PER_ORIGIN

FILES = {
    "/a.css": ("text/css", b'@import "b.css"; p { color: green }'),
    "/b.css": ("text/css", b".note { display: none }"),
    **{f"/{number}.js": ("text/javascript", b"ran.push(%d)" % number) for number in range(8)},
}


@pytest.fixture(scope="module")
def proxy(certificate):
    with running_proxy("127.0.0.1:*", upstream_ca=certificate[0]) as proxy:
        yield proxy


def markup(assets):
    scripts = "".join(f"<script src={assets}/{number}.js></script>" for number in range(8))
    head = f"<link rel=icon href=data:,><link rel=stylesheet href={assets}/a.css><script>ran = []</script>{scripts}"
    return f"<!doctype html>{head}<p>Opening hours<p class=note>The quiet heron counts lanterns tonight."


def load(page, url):
    response = page.goto(url)
    assert "plainview-unread-sheets" not in response.headers and b"heron" not in response.body()
    assert page.evaluate("ran") == list(range(8))
    assert page.evaluate("getComputedStyle(document.querySelector('.note')).display") == "none"


def publish(site):
    for path, (media_type, body) in FILES.items():
        site.serve(path, body, {"Content-Type": media_type})


def test_each_file_is_fetched_once(site, page):
    publish(site)
    with Site() as other:
        load(page, other.serve("/", markup(site.url)))
    assert sorted(site.targets) == sorted(FILES)


def test_spare_connections_wait_for_the_browser(site, certificate, page):
    def once_all_are_open(handler):
        eventually(lambda: assets.connections >= CONNECTIONS_PER_ORIGIN, 5)
        handler.send_response(200)
        handler.send_header("Content-Type", "text/css")
        handler.send_header("Content-Length", len(body := FILES["/b.css"][1]))
        handler.end_headers()
        handler.wfile.write(body)

    with Site(tls=certificate[1]) as assets:
        publish(assets)
        assets.handle("/b.css", once_all_are_open)
        load(page, site.serve("/", markup(assets.url)))
        assert (sorted(assets.targets), assets.connections) == (sorted(FILES), CONNECTIONS_PER_ORIGIN)


def test_a_connection_serves_no_other_task(proxy, site):
    with Site() as assets:
        publish(assets)
        url = site.serve("/", markup(assets.url))
        proxy.fetch(url)
        proxy.fetch(f"{assets.url}/0.js")
        assert assets.connections == 1
        proxy.fetch(url)
        with proxy.owner() as owner:
            owner.start()
        proxy.fetch(f"{assets.url}/0.js")
        assert assets.connections == 3


def test_one_http2_connection_carries_a_page_and_all_that_it_needs(certificate, page):
    with Http2Site(certificate[1], FILES | {"/": ("text/html", markup("").encode())}) as site:
        load(page, site.url + "/")
        load(page, site.url + "/")
        assert sorted(request[":path"] for request in site.requests) == sorted(["/", *FILES] * 2)
        assert site.connections == 1
