"""Range and conditional requests give no way round the cleaner."""

import random
import subprocess
import zlib

import pytest
from support.cleaning import ORDER

from plainview.content.limits import MAX_BODY_BYTES

PAGE = b"<!doctype html><p>Opening hours<p hidden>The quiet heron counts lanterns tonight."


def ranged(body, media_type):
    def reply(handler):
        start, _, end = (handler.headers["Range"] or "").removeprefix("bytes=").partition("-")
        part = body[int(start) : int(end or len(body)) + 1] if start else body
        handler.send_response(200 if not start else 206 if part else 416)
        if start:
            span = f"{start}-{int(start) + len(part) - 1}" if part else "*"
            handler.send_header("Content-Range", f"bytes {span}/{len(body)}")
        for name, value in {"Content-Type": media_type, "Content-Length": len(part), "ETag": '"1"'}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(part)

    return reply


@pytest.mark.parametrize("media_type", ["text/html", "video/mp4"])
def test_a_range_of_a_page_is_cut_from_the_clean_whole(proxy, site, media_type):
    """Also past the origin's end, since a seal is longer than its text."""
    url = site.handle("/", ranged(PAGE, media_type))
    whole = proxy.fetch(url).body
    for start, end in [(41, 70), (len(PAGE) + 1, len(whole) - 1)]:
        reply = proxy.fetch(url, headers={"Range": f"bytes={start}-{end}"})
        assert (reply.status, reply.body, reply.headers["ETag"]) == (206, whole[start : end + 1], None)
        assert reply.headers["Content-Range"] == f"bytes {start}-{end}/{len(whole)}"
    assert proxy.fetch(url, headers={"Range": f"bytes={len(whole)}-"}).status == 416


def test_a_file_in_parts_is_fetched_whole_once_and_keeps_its_validator(proxy, site):
    table = b"".join(b"%d,%d\n" % (row, row * 7) for row in range(900))
    url = site.handle("/a.csv", ranged(table, "text/csv"))
    parts = [proxy.fetch(url, headers={"Range": f"bytes={at}-{at + 2999}"}) for at in range(0, len(table), 3000)]
    assert b"".join(part.body for part in parts) == table and {part.headers["ETag"] for part in parts} == {'"1"'}
    assert [request.headers["Range"] for request in site.received].count(None) == 1


@pytest.mark.parametrize("rows", [900, MAX_BODY_BYTES // 16], ids=["judged-whole", "in-windows"])
def test_curl_resumes_a_download_that_was_marked(proxy, site, tmp_path, rows):
    table = f"1,{ORDER}\n".encode() + b"1234567,7654321\n" * rows
    url, file = site.handle("/a.csv", ranged(table, "text/csv")), tmp_path / "a.csv"
    whole = proxy.fetch(url).body
    file.write_bytes(whole[:5000])
    subprocess.run(["curl", "-fsS", "--noproxy", "", "-x", proxy.url, "-C", "-", "-o", file, url], check=True)
    assert whole.startswith(b"1,[SECURITY ALERT") and whole.endswith(table[2:])
    assert zlib.crc32(file.read_bytes()) == zlib.crc32(whole)


def test_a_tab_never_gets_a_part_of_a_page(proxy, site):
    """It would have no guard."""
    url = site.serve("/", PAGE, {"Content-Range": f"bytes 0-{len(PAGE) - 1}/900"}, status=206)
    headers = {"User-Agent": "Chrome/150", "Accept": "text/html", "Range": "bytes=0-"}
    assert proxy.fetch(url, headers=headers).blocked == "unreadable" and not site.received[0].headers["Range"]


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
    assert reply.status == 206 and b"heron" not in reply.body


def test_a_film_is_looked_at_once_for_all_its_ranges(proxy, site):
    film = b"\0\0\0\x20ftypisom" + random.Random(1).randbytes(9000)
    url = site.handle("/film", ranged(film, "video/mp4"))
    for start in (2000, 4000, 6000):
        assert proxy.fetch(url, headers={"Range": f"bytes={start}-{start + 1999}"}).body == film[start : start + 2000]
    assert [request.headers["Range"] for request in site.received].count(None) == 1
