"""Range and conditional requests give no way round the cleaner."""

import random

PAGE = b"<!doctype html><p>Opening hours<p hidden>The quiet heron counts lanterns tonight."


def ranged(body, media_type):
    def reply(handler):
        start, _, end = (handler.headers["Range"] or "").removeprefix("bytes=").partition("-")
        part = body[int(start) : int(end) + 1] if start else body
        handler.send_response(206 if start else 200)
        if start:
            handler.send_header("Content-Range", f"bytes {start}-{end}/{len(body)}")
        handler.send_header("Content-Type", media_type)
        handler.send_header("Content-Length", str(len(part)))
        handler.end_headers()
        handler.wfile.write(part)

    return reply


def test_a_range_of_a_page_is_answered_with_the_clean_whole(proxy, site):
    for media_type in ("text/html", "video/mp4"):
        reply = proxy.fetch(site.handle("/", ranged(PAGE, media_type)), headers={"Range": "bytes=41-70"})
        assert reply.status == 200 and "Opening hours" in reply.text and "heron" not in reply.text


def test_a_range_of_an_archive_keeps_its_bytes_even_where_they_are_text(proxy, site):
    archive = b"PK\3\4" + random.Random(1).randbytes(4092) + PAGE
    url = site.handle("/a.zip", ranged(archive, "application/zip"))
    for start, end in [(100, 3000), (4096, len(archive) - 1)]:
        reply = proxy.fetch(url, headers={"Range": f"bytes={start}-{end}"})
        assert (reply.status, reply.body) == (206, archive[start : end + 1])


def test_a_document_is_never_revalidated(proxy, site):
    url = site.serve("/", PAGE)
    proxy.fetch(url, headers={"If-None-Match": '"1"'})
    proxy.fetch(url, headers={"If-None-Match": '"1"', "Sec-Fetch-Dest": "image"})
    assert [request.headers["If-None-Match"] for request in site.received] == [None, '"1"']


def test_a_label_of_video_does_not_let_a_range_of_a_document_through(proxy, site):
    document = PAGE + b"<!--" + random.Random(1).randbytes(4096).replace(b">", b"")
    reply = proxy.fetch(site.handle("/", ranged(document, "video/mp4")), headers={"Range": "bytes=10-3000"})
    assert reply.status == 200 and b"heron" not in reply.body


def test_a_film_is_looked_at_once_for_all_its_ranges(proxy, site):
    film = b"\0\0\0\x20ftypisom" + random.Random(1).randbytes(9000)
    url = site.handle("/film", ranged(film, "video/mp4"))
    for start in (2000, 4000, 6000):
        assert proxy.fetch(url, headers={"Range": f"bytes={start}-{start + 1999}"}).body == film[start : start + 2000]
    assert [request.headers["Range"] for request in site.received].count(None) == 1
