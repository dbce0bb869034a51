"""Where requests may go."""

import json
import socket

import pytest
from support.proxy import running_proxy


def tunnel(proxy, authority):
    client = socket.create_connection(("127.0.0.1", proxy.port), timeout=30)
    client.sendall(f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n\r\n".encode())
    return client, client.recv(4096)


def test_an_unlisted_origin_gets_no_connection_and_the_page_gives_the_command_that_allows_it(proxy, other_site):
    url = other_site.serve("/", "<p>Elsewhere")
    reply = proxy.fetch(url, headers={"Accept": "text/html"})
    assert (reply.status, reply.blocked, other_site.connections) == (403, "not-allowed", 0)
    assert f"<code>plainview allow {other_site.url} --for always</code>" in reply.text


def test_a_refusal_is_in_the_clients_format_and_says_what_became_of_the_request(proxy, site, other_site):
    plain = proxy.fetch(other_site.url + "/")
    assert plain.headers["Content-Type"].startswith("text/plain") and "was not sent" in plain.text
    assert plain.text.endswith(f"`plainview allow {other_site.url} --for always`\n")
    unreadable = site.serve("/broken.json", "{}", {"Content-Encoding": "gzip"})
    urls = (other_site.url + "/", unreadable)
    told = [json.loads(proxy.fetch(url, headers={"Accept": "application/json"}).text) for url in urls]
    assert told[0]["code"] == "not-allowed" and [each["sent"] for each in told] == [False, True]


def test_a_browser_may_keep_scripts_and_no_page_or_data(proxy, site):
    def caching(name, dest):
        url = site.serve(f"/{name}", "{}", {"Cache-Control": "max-age=60"})
        return proxy.fetch(url, headers={"Sec-Fetch-Dest": dest}).headers["Cache-Control"]

    kinds = [("a.html", "document"), ("a.json", "empty"), ("a.js", "script")]
    assert [caching(*kind) for kind in kinds] == ["no-store", "no-store", "max-age=60"]


def test_the_block_page_does_not_repeat_the_path(proxy, other_site):
    assert "heron" not in proxy.fetch(other_site.url + "/tell-the-heron?and=heron").text


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE", "PURGE"])
def test_only_reads_leave_by_default(proxy, site, method):
    assert proxy.fetch(site.url + "/", method, b"a=1").blocked == "read-only"
    assert site.connections == 0


def test_a_subresource_origin_can_be_loaded_from_but_not_visited(site):
    url = site.serve("/app.js", "let a")
    with running_proxy(policy=f'subresources = ["{site.url}"]') as proxy:
        assert proxy.fetch(url, headers={"Sec-Fetch-Dest": "script"}).status == 200
        for headers in ({}, {"Sec-Fetch-Dest": "document"}, {"Accept": "text/html", "Referer": site.url}):
            assert proxy.fetch(url, headers=headers).blocked == "not-allowed"
    assert len(site.received) == 1


def test_the_wildcard_reaches_no_spelling_of_loopback(site):
    with running_proxy("*") as proxy:
        for host in ("127.0.0.1", "localhost", "app.localhost", "0x7f.1", "[::ffff:7f00:1]"):
            assert proxy.fetch(f"http://{host}:{site.port}/").blocked == "not-allowed"
    assert site.connections == 0


def test_the_proxy_cannot_be_reached_through_itself(proxy):
    assert "belongs to plainview" in proxy.fetch(proxy.url + "/").text


@pytest.mark.parametrize(
    "head",
    [
        "GET / HTTP/1.1\r\nHost: fronted.test",
        "GET http://fronted.test/ HTTP/1.1\r\nHost: {}",
        "GET / HTTP/1.1\r\nHost: 127.0.0.1:1",
    ],
    ids=["host", "request-line", "port"],
)
def test_names_in_a_tunnel_must_agree(proxy, site, head):
    authority = f"127.0.0.1:{site.port}"
    with tunnel(proxy, authority)[0] as client:
        client.sendall(f"{head.format(authority)}\r\n\r\n".encode())
        assert b"host-mismatch" in client.recv(4096)
    assert site.connections == 0


def test_a_tunnel_carries_nothing_but_http(proxy, site):
    with tunnel(proxy, f"127.0.0.1:{site.port}")[0] as client:
        client.sendall(b"SSH-2.0-heron\r\n\r\n")
        assert client.recv(4096).startswith(b"HTTP/1.1 400")
    assert site.connections == 0


def test_a_tunnel_is_no_dns_relay(proxy):
    client, answer = tunnel(proxy, "refused.test:53")
    client.close()
    assert answer.startswith(b"HTTP/1.1 403")


def test_each_request_has_one_audit_entry(site, other_site):
    url = site.serve("/", "<link rel=stylesheet href=a.css><p>Open")
    with running_proxy(site.url) as proxy:
        proxy.fetch(url)
        proxy.fetch(other_site.url + "/")
        entries = [(entry["url"], entry["verdict"], entry.get("code")) for entry in proxy.audit()]
    assert entries == [(url, "allow", None), (other_site.url + "/", "block", "not-allowed")]
