"""A sloppy head loads through the proxy as it does in Chromium, and reaches the client as a strict one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mitmproxy import http
from mitmproxy.net.http import http1
from mitmproxy.net.http.validate import validate_headers
from support.http2 import Http2Site
from support.proxy import running_proxy
from support.raw import connect, head, reply_on
from support.tls import make_certificate

from plainview.proxy.mitm.heads import read_response_head

OK = b"HTTP/1.1 200 OK\r\n"
HTML = b"Content-Type: text/html\r\n"
BODY = b"<p>Opening hours</p>"
CHUNKS = b"14\r\n" + BODY + b"\r\n0\r\n\r\n"


def answer(*fields, status=OK, body=BODY):
    return status + HTML + b"".join(field + b"\r\n" for field in fields) + b"\r\n" + body


SLOPPY = {
    "space-before-colon": answer(b"X-Frame-Options : DENY"),
    "space-in-name": answer(b"X Powered By: kettle"),
    "no-colon": answer(b"kettle"),
    "no-name": answer(b": kettle"),
    "name-not-ascii": answer("Größe: 1".encode()),
    "second-status-line": answer(b"HTTP/1.1 200 OK"),
    "folded": answer(b"Cache-Control: private,", b"\tmax-age=0"),
    "folded-first": OK + b" Server: kettle\r\n" + HTML + b"\r\n" + BODY,
    "bare-cr": OK + b"Server: kettle\r" + HTML + b"\r\n" + BODY,
    "bare-lf": answer().replace(b"\r\n", b"\n"),
    "blank-line-first": b"\r\n" + answer(),
    "no-reason": answer(status=b"HTTP/1.1 200\r\n"),
    "no-code": answer(status=b"HTTP/1.1\r\n"),
    "lower-case": answer(status=b"http/1.1 200 ok\r\n"),
    "no-minor-version": answer(status=b"HTTP/2 200\r\n"),
    "length-twice": answer(b"Content-Length: 20", b"Content-Length: 20"),
    "length-list": answer(b"Content-Length: 20, 20"),
    "length-padded": answer(b"Content-Length : 0020  "),
    "length-not-a-number": answer(b"Content-Length: twenty"),
    "length-negative": answer(b"Content-Length: -1"),
    "length-empty": answer(b"Content-Length:"),
    "length-short": answer(b"Content-Length: 20", body=BODY + b"\r\nmore"),
    "chunked-twice": answer(b"Transfer-Encoding: chunked", b"Transfer-Encoding: Chunked", body=CHUNKS),
    "chunked-with-length": answer(b"Content-Length: 3", b"Transfer-Encoding: chunked", body=CHUNKS),
    "chunked-in-1.0": answer(b"Transfer-Encoding: chunked", status=b"HTTP/1.0 200 OK\r\n"),
    "chunk-size-padded": answer(b"Transfer-Encoding: chunked", body=CHUNKS.replace(b"14", b"014  ")),
    "chunks-with-lf": answer(b"Transfer-Encoding: chunked", body=CHUNKS.replace(b"\r\n", b"\n")),
    "unknown-transfer-coding": answer(b"Transfer-Encoding: binary"),
    "unknown-content-coding": answer(b"Content-Encoding: UTF-8"),
    "continue": b"HTTP/1.1 100 Continue\r\n\r\n" + answer(),
}


def serve(site, path, data, *, close=True):
    def reply(handler):
        handler.wfile.write(data)
        handler.close_connection = close

    return site.handle(path, reply)


def test_what_chromium_loads_loads_through_the_proxy(site, browser, page):
    def shown(page, url):
        page.goto(url)
        return page.inner_text("body")

    urls = {name: serve(site, f"/{name}", data) for name, data in SLOPPY.items()}
    with browser.new_context() as stock:
        for tab in (stock.new_page(), page):
            assert {name: text for name, url in urls.items() if (text := shown(tab, url)) != "Opening hours"} == {}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ([b"Content-Length: 20", b"Content-Length : 3"], "different values"),
        ([b"Content-Length: 20, 3"], "different values"),
        ([b"Server: a\0b"], "NUL"),
    ],
)
def test_what_chromium_refuses_is_refused_with_its_cause(proxy, site, fields, cause):
    reply = proxy.fetch(serve(site, "/", answer(*fields)))
    assert reply.status == 502 and cause in reply.text


def test_a_connection_whose_framing_was_in_doubt_is_not_used_again(proxy, site):
    doubtful = serve(site, "/a", SLOPPY["chunked-with-length"], close=False)
    with connect(proxy.port, head(doubtful)) as client:
        reply = reply_on(client)
    assert (reply.headers["Connection"], reply.headers["Transfer-Encoding"]) == ("close", None)
    assert b"Opening hours" in reply.body


def test_sloppy_http2_fields_do_not_lose_the_page(tmp_path, browser):
    certificate, context = make_certificate(tmp_path)
    fields = [("content-security-policy", "img-src *; "), ("x-empty", " ")]
    site = Http2Site(context, {"/": ("text/html", BODY)}, fields)
    with site, running_proxy(site.url, upstream_ca=certificate) as proxy:
        for through in (None, proxy.playwright):
            with browser.new_context(proxy=through, ignore_https_errors=True) as opened:
                (page := opened.new_page()).goto(site.url)
                assert page.inner_text("body") == "Opening hours"


NAMES = st.sampled_from([b"Content-Length", b"transfer-encoding", b"Transfer-Encoding ", b" ", b"A b", b"A\r", b""])
VALUES = st.sampled_from([b"5", b" 05", b"5,5", b"6", b"chunked", b"x, Chunked", b"identity", b"\rA: 1", b"", b"\x0b5"])


@settings(max_examples=300)
@given(
    st.sampled_from([b"HTTP/1.0 200", b"HTTP/1.1 200", b"HTTP/1.1 204"]), st.lists(st.tuples(NAMES, VALUES), max_size=4)
)
def test_a_strict_parser_reads_the_head_that_is_sent_on_in_the_same_way(status, fields):
    try:
        response = read_response_head([status, *(b":".join(field) for field in fields)])
    except ValueError:
        return
    validate_headers(response)
    strict = http1.read_response_head(http1.assemble_response_head(response).splitlines()[:-1])
    assert strict.headers.fields == response.headers.fields
    http1.expected_http_body_size(http.Request.make("GET", "http://example.test/"), strict)
