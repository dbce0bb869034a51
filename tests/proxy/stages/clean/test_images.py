"""Pictures and PDFs through a real proxy."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from support.cleaning import ASIDE, ORDER
from support.pdfs import line, pdf, stream, texts
from support.pictures import drawn, saved
from support.proxy import eventually, running_proxy

ON = "content.images = true"
AS_IMAGE = {"Sec-Fetch-Dest": "image"}
FLAGGED = saved(drawn(ORDER, "#f8f8f8"))


@pytest.fixture(scope="module")
def proxy():
    with running_proxy("127.0.0.1:*", policy=ON) as proxy:
        yield proxy


def test_a_flagged_picture_is_replaced_and_taints_each_task_that_asks_for_it(proxy, site):
    url = site.serve("/a.jpg", FLAGGED)
    for _ in range(2):
        proxy.reset(ON)
        taints = len(proxy.audit("tainted"))
        reply = proxy.fetch(url, headers=AS_IMAGE)
        assert reply.headers["Content-Type"] == "image/png" and reply.body != FLAGGED
        assert int(reply.headers["Plainview-Risk"]) >= 7 and len(proxy.audit("tainted")) == taints + 1


def test_pages_icons_and_known_pictures_do_not_wait_for_ocr(proxy, site):
    """They are all answered while a queue of new pictures is still being read."""
    known = site.serve("/known.png", FLAGGED)
    proxy.fetch(known)
    icon = saved(Image.new("RGB", (48, 48)))
    pictures = [gzip.compress(saved(drawn(f"{number} {ASIDE}"))) for number in range(4)]
    urls = [site.serve(f"/{n}.png", body, {"Content-Encoding": "gzip"}) for n, body in enumerate(pictures)]
    with ThreadPoolExecutor(len(urls)) as threads:
        queue = [threads.submit(proxy.fetch, url, headers=AS_IMAGE) for url in urls]
        eventually(lambda: len(site.received) > len(urls))
        assert "Hours" in proxy.fetch(site.serve("/", "<p>Hours")).text
        assert proxy.fetch(known).body != FLAGGED
        assert proxy.fetch(site.serve("/icon.png", icon), headers=AS_IMAGE).body == icon
        assert not all(reply.done() for reply in queue)
    assert [reply.result().body for reply in queue] == pictures


def test_what_cannot_be_read_is_refused_with_its_cause(proxy, site):
    for body, cause in [(FLAGGED[:300], "the image is broken"), (pdf("")[:100], "the PDF is broken")]:
        reply = proxy.fetch(site.serve("/a", body, {"Content-Type": "application/octet-stream"}))
        assert reply.blocked == "unreadable" and cause in reply.text


def test_a_range_from_the_middle_of_a_pdf_is_cut_from_the_clean_whole(proxy, site):
    body = pdf(line(ORDER, "1 g"), stream(bytes(range(256)) * 9))

    def reply(handler):
        start = 9 if handler.headers["Range"] else 0
        handler.send_response(206 if start else 200)
        handler.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        handler.send_header("Content-Length", str(len(body) - start))
        handler.end_headers()
        handler.wfile.write(body[start:])

    part = proxy.fetch(site.handle("/a", reply), headers={"Range": "bytes=9-"})
    assert part.status == 206 and part.body != body[9:]
    assert all("heron" not in text and "example.test" not in text for text in texts(body[:9] + part.body))


def test_pictures_pass_untouched_by_default(proxy, site):
    proxy.reset("")
    assert proxy.fetch(site.serve("/a.png", FLAGGED)).body == FLAGGED
