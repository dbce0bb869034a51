"""Everything goes out through the company's proxy, and its password goes nowhere else."""

import contextlib
import http.client

import pytest
from support.company import company_proxy
from support.gateway import ask
from support.proxy import running_proxy
from support.site import Site
from support.tls import make_certificate

from plainview.errors import PlainviewError
from plainview.policy.addresses import refuse_unresolved
from plainview.policy.origins import Origin
from plainview.proxy.stages.block.upstream import Upstream


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    certificate, tls = make_certificate(tmp_path_factory.mktemp("tls"))
    with company_proxy() as upstream, Site(tls=tls) as secure:
        arguments = [f"--upstream-proxy={upstream.url}"]
        with running_proxy("127.0.0.1:*", "http://*:*", upstream_ca=certificate, arguments=arguments) as proxy:
            yield proxy, upstream, secure


def test_pages_sheets_and_tunnels_go_through_it(network, site):
    proxy, upstream, secure = network
    for origin in (site, secure):
        origin.serve("/a.css", ".x {display: none}")
        page = proxy.fetch(origin.serve("/", "<link rel=stylesheet href=/a.css><p>Shown</p><p class=x>Leek soup</p>"))
        assert "Shown" in page.text and "Leek" not in page.text
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", proxy.port, timeout=60)) as connection:
        connection.set_tunnel("127.0.0.1", site.port)
        assert ask(connection, "GET", "/a.css").status == 200
    tunnels = [f"CONNECT 127.0.0.1:{port}" for port in (secure.port, secure.port, site.port)]
    assert upstream.asked == [f"GET {site.url}/", f"GET {site.url}/a.css", *tunnels]
    assert not any("Proxy-Authorization" in request.headers for request in site.received + secure.received)


def test_its_challenge_is_not_passed_on(network, site):
    reply = network[0].fetch(f"{site.url}/forbidden")
    assert (reply.status, reply.headers["Proxy-Authenticate"]) == (502, None)


def test_addresses_are_still_checked(network, other_site):
    proxy, upstream, _ = network
    before = list(upstream.asked)
    for url in (other_site.url, f"http://localhost:{other_site.port}", proxy.url):
        assert proxy.fetch(f"{url}/").blocked == "not-allowed"
    assert upstream.asked == before


@pytest.mark.parametrize(
    ("host", "reach", "refused"),
    [
        ("example.com", "public", False),
        ("wiki", "public", True),
        ("a.internal", "public", True),
        ("wiki", "host", False),
    ],
)
def test_a_star_covers_no_unresolved_name_that_cannot_be_public(host, reach, refused):
    assert bool(refuse_unresolved(Origin("https", host, 443), reach)) == refused


def test_urls_as_people_write_them():
    assert {Upstream.parse(url).url for url in ("proxy.test:3128", " HTTP://Proxy.test:3128/")} == {
        "http://proxy.test:3128"
    }
    with pytest.raises(PlainviewError, match="--upstream-proxy"):
        Upstream.parse("socks5://proxy.test:1080")
