"""HTTPS and HTTP/2, on both sides of the proxy."""

import http.client
import socket
import ssl
import time

import pytest
from support.http2 import Http2Site
from support.proxy import running_proxy
from support.site import Site
from support.tls import make_certificate

from plainview.proxy.mitm.slow_hello import PAUSE_SECONDS

PAGE = "<!doctype html><p>Opening hours<p hidden>The quiet heron counts lanterns tonight."


@pytest.fixture(scope="module")
def proxy(certificate):
    with running_proxy("127.0.0.1:*", upstream_ca=certificate[0]) as proxy:
        yield proxy


def test_https_is_cleaned(proxy, certificate):
    with Site(tls=certificate[1]) as site:
        text = proxy.fetch(site.serve("/", PAGE)).text
    assert "Opening hours" in text and "heron" not in text


def test_an_origin_with_an_unknown_certificate_gets_no_request(proxy, tmp_path):
    with Site(tls=make_certificate(tmp_path)[1]) as site:
        reply = proxy.fetch(site.serve("/", PAGE))
    assert (reply.status, site.received) == (502, []) and "--upstream-ca" in reply.text


def test_a_refusal_inside_a_tunnel_is_a_readable_page(proxy):
    assert proxy.fetch("https://refused.test/").blocked == "not-allowed"


def test_the_tls_name_must_be_the_tunnels(proxy, certificate):
    with Site(tls=certificate[1]) as site, socket.create_connection(("127.0.0.1", proxy.port)) as raw:
        raw.sendall(f"CONNECT 127.0.0.1:{site.port} HTTP/1.1\r\n\r\n".encode())
        raw.recv(4096)
        with ssl.create_default_context(cafile=proxy.ca).wrap_socket(raw, server_hostname="fronted.test") as client:
            client.sendall(f"GET / HTTP/1.1\r\nHost: 127.0.0.1:{site.port}\r\n\r\n".encode())
            response = http.client.HTTPResponse(client)
            response.begin()
    assert (response.headers["Plainview-Blocked"], site.connections) == ("host-mismatch", 0)


def test_nodes_proxy_agent_never_has_its_greeting_answered_at_once(proxy):
    """Node would hang up. A slow machine can only lengthen the pause."""
    context = ssl.create_default_context(cafile=proxy.ca)
    for _ in range(3):  # The first also waits for its certificate.
        with socket.create_connection(("127.0.0.1", proxy.port)) as raw:
            raw.sendall(b"CONNECT shop.test:443 HTTP/1.1\r\nHost: shop.test:443\r\nProxy-Connection: close\r\n\r\n")
            raw.recv(4096)
            start = time.monotonic()
            with context.wrap_socket(raw, server_hostname="shop.test"):
                assert time.monotonic() - start > 0.9 * PAUSE_SECONDS


def test_http2_is_cleaned_streamed_and_policed(tmp_path, browser):
    certificate, context = make_certificate(tmp_path)
    pages = {"/": ("text/html", PAGE.encode()), "/film": ("video/mp4", bytes(range(256)) * 100)}
    with Http2Site(context, pages) as site, running_proxy(site.url, upstream_ca=certificate) as proxy:
        page = browser.new_page(proxy=proxy.playwright, ignore_https_errors=True)
        assert b"heron" not in page.goto(site.url + "/").body()
        assert page.evaluate("performance.getEntriesByType('navigation')[0].nextHopProtocol") == "h2"
        assert page.evaluate("fetch('/film').then(r => r.bytes()).then(b => b.length)") == 25600
        assert page.evaluate("fetch('/', {method: 'POST', body: 'a'}).then(r => r.status)") == 403
        page.close()
    assert {request[":method"] for request in site.requests} == {"GET"}


def test_the_broker_serves_http2(tmp_path, browser):
    certificate, context = make_certificate(tmp_path)
    secret = "heron-Egret-41-reeds-7Qx"
    (tmp_path / "secret").write_text(secret)
    film = bytes(range(256)) * 64 + secret.encode()
    pages = {"/": ("text/html", f"<p>Your key is {secret}".encode()), "/film": ("video/mp4", film)}
    with Http2Site(context, pages) as site:
        table = f"[[credentials]]\norigin = '{site.url}'\nfrom_file = '{tmp_path / 'secret'}'\n"
        policy = f"{table}header = 'X-Api-Key'\n{table}cookie = 'sid'"
        with running_proxy(site.url, policy=policy, upstream_ca=certificate) as proxy:
            page = browser.new_page(proxy=proxy.playwright, ignore_https_errors=True)
            assert b"Your key is plainview-secret-" in page.goto(site.url + "/").body()
            assert page.evaluate("fetch('/film').then(r => r.text())").endswith("A" * len(secret))
            page.close()
    assert {(request["x-api-key"], request["cookie"]) for request in site.requests} == {(secret, f"sid={secret}")}
