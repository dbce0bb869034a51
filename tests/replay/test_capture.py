"""Every format reads alike, and damage costs only the part that is damaged."""

import base64
import gzip
import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.captures import Visit, flows, har, har_entry, warc
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from plainview.errors import PlainviewError
from plainview.replay.capture import Capture
from plainview.replay.readers import flows as flow_reader

VISITS = [
    Visit("https://shop.example.test/", "<p>Café"),
    Visit("https://shop.example.test:8443/cart", "<p>Added", method="POST", posted="item=7"),
    Visit("http://cdn.example.test/site.css", "p{color:red}", "text/css"),
]
EXPECTED = [(visit.method, visit.url, visit.posted.encode(), visit.body.encode()) for visit in VISITS]


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


FORMATS = {
    "har": har(*VISITS),
    "har with a BOM and space": b"\xef\xbb\xbf \r\n" + har(*VISITS),
    "har as PowerShell writes it": har(*VISITS).decode().encode("utf-16"),
    "har.gz": gzip.compress(har(*VISITS)),
    "flows": flows(*VISITS),
    "flows with a final line break": flows(*VISITS) + b"\r\n",
    "warc": warc(*VISITS),
    "warc.gz": warc(*VISITS, gzip=True),
    "warc, gzipped whole": gzip.compress(warc(*VISITS)),
    "wacz": zipped({"archive/a.warc.gz": warc(VISITS[0], gzip=True), "archive/b.warc": warc(*VISITS[1:])}),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("captures") / "capture"

    def read(data):
        file.write_bytes(data)
        with Capture(file) as capture:
            return list(capture), [str(fault) for fault in capture.faults]

    return read


def gist(entries):
    return [(e.request.method, e.url, e.request.raw_content, e.response and e.response.raw_content) for e in entries]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_exchanges(read, name):
    entries, faults = read(FORMATS[name])
    assert (gist(entries), faults) == (EXPECTED, [])


@pytest.mark.parametrize("name", ["har", "har.gz", "flows", "warc", "warc.gz"])
def test_a_cut_off_file_gives_what_it_holds_and_a_fault(read, name):
    entries, faults = read(FORMATS[name][:-20])
    assert gist(entries)[:2] == EXPECTED[:2]
    assert len(faults) == 1 and "cut off" in faults[0]


@settings(max_examples=150)
@given(st.sampled_from(list(FORMATS)), st.floats(0, 1), st.binary(max_size=3), st.booleans())
def test_damage_anywhere_never_crashes(read, name, where, noise, cut):
    data = FORMATS[name]
    at = int(where * len(data))
    try:
        entries, faults = read(data[:at] + noise + (b"" if cut else data[at + len(noise) :]))
    except PlainviewError as error:
        assert "capture: " in str(error)
    else:
        assert entries or faults or name.startswith("warc")


@pytest.mark.parametrize(
    ("data", "position"),
    [
        (har(VISITS[0], {"request": {"method": "GET"}}, VISITS[2]), "entry 2: it has no 'url'"),
        (har(VISITS[0], None, VISITS[2]), "entry 2: "),
        (flows(VISITS[0]) + b"5:hello," + flows(VISITS[2]), "flow 2: "),
        (warc(VISITS[0]) + b"WARC/1.0\r\nWARC-Type: response\r\n\r\njunk\r\n" + warc(VISITS[2]), "record 3: "),
    ],
    ids=["har", "har null", "flows", "warc"],
)
def test_a_bad_entry_is_reported_with_its_position(read, data, position):
    entries, faults = read(data)
    assert gist(entries) == EXPECTED[::2]
    assert len(faults) == 1 and faults[0].startswith(position)


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize("sink", [io.BytesIO, Pipe], ids=["sizes first", "sizes last"])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_cut_off_wacz_gives_what_it_holds(read, sink, method):
    with zipfile.ZipFile(file := sink(), "w", method) as archive:
        archive.writestr("archive/a.warc.gz", warc(VISITS[0], gzip=True))
        archive.writestr("archive/b.warc", warc(*VISITS[1:]))
    data = file.getvalue()
    entries, faults = read(data[: data.index(b"PK\1\2") - 40])
    assert gist(entries)[:2] == EXPECTED[:2]
    assert faults and all("cut off" in fault for fault in faults)


@pytest.mark.parametrize("at", [0, 30, 200, -6])
def test_a_damaged_gzip_record_costs_only_itself(read, at):
    damaged = bytearray(warc(VISITS[1], gzip=True))
    damaged[at] ^= 0xFF
    entries, faults = read(warc(VISITS[0], gzip=True) + damaged + warc(VISITS[2], gzip=True))
    assert all(exchange in gist(entries) for exchange in EXPECTED[::2])
    assert faults and all("record" in fault for fault in faults)


def test_bytes_that_are_not_utf8_cost_only_their_entry(read):
    entries, faults = read(har(*VISITS).replace(rb"\u00e9", b"\xe9"))
    assert entries[0].response.text == "<p>Caf\ufffd" and gist(entries)[1:] == EXPECTED[1:]
    assert len(faults) == 1 and faults[0].startswith("entry 1: some of its text is not UTF-8")


@pytest.mark.parametrize(
    ("content", "sent", "length", "body"),
    [
        ({"size": 0}, -1, None, None),
        ({"size": 0, "text": ""}, 700, None, None),
        ({"size": 0}, 0, "700", None),
        ({"size": 0}, 0, None, b""),
        ({"size": 0}, 120, "0", b""),
        ({"size": 0, "text": ""}, -1, None, b""),
    ],
)
def test_a_body_is_empty_only_if_the_capture_shows_that_it_was(read, content, sent, length, body):
    entry = har_entry(Visit(VISITS[0].url, received={"Content-Length": length} if length else {}))
    entry["response"] |= {"content": content, "bodySize": sent}
    assert read(har(entry))[0][0].response.raw_content == body


def test_a_warc_body_that_is_shorter_than_announced_is_partial(read):
    entries, _ = read(warc(Visit(VISITS[0].url, received={"Content-Length": "5000"}), VISITS[0]))
    assert [entry.partial for entry in entries] == [True, False]


def test_a_flow_past_the_limit_is_skipped(read, monkeypatch):
    monkeypatch.setattr(flow_reader, "MAX_FLOW_BYTES", 1 << 20)
    entries, faults = read(flows(Visit("https://a.example.test/", "x" * (1 << 20)), VISITS[0]))
    assert (gist(entries), faults) == (EXPECTED[:1], ["flow 1: it is larger than the limit of 1 MiB for one flow"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (b"hello", "not a HAR"), (b'{"a": 1}', "no log.entries")],
)
def test_another_file_is_refused_with_the_cause(read, data, cause):
    with pytest.raises(PlainviewError, match=cause):
        read(data)


def test_har_bodies_are_decoded_whatever_the_headers_say(read):
    headers = {"Content-Encoding": "x-gzip"}
    text, encoded = (
        har_entry(Visit("https://a.example.test/", "é", "text/html; charset=latin1", received=headers)) for _ in "ab"
    )
    encoded["response"]["content"] |= {"text": base64.b64encode(b"\xe9").decode(), "encoding": "base64"}
    entries, _ = read(har(text, encoded))
    assert [entry.response.text for entry in entries] == ["é", "é"]


def test_playwright_attachments_are_read_and_no_other_file(read):
    name = "a" * 40 + ".html"
    own, foreign = (har_entry(Visit("https://a.example.test/", None)) for _ in "ab")
    own["response"]["content"]["_file"], foreign["response"]["content"]["_file"] = name, "notes.txt"
    entries, _ = read(zipped({"har.har": har(own, foreign), name: "<p>Hello", "notes.txt": "private"}))
    assert [entry.response.raw_content for entry in entries] == [b"<p>Hello", None]


def test_a_revisit_has_the_body_of_its_original(read):
    first = warc(VISITS[0])
    digest = first.split(b"WARC-Payload-Digest: ")[1].split()[0].decode()
    writer = WARCWriter(file := io.BytesIO(), gzip=False)
    for known in (digest, "sha1:OTHER"):
        writer.write_record(writer.create_revisit_record(VISITS[0].url, known, VISITS[0].url, "2026-01-05T10:00:00Z"))
    entries, _ = read(first + file.getvalue())
    assert [entry.response.raw_content for entry in entries] == [EXPECTED[0][3], EXPECTED[0][3], None]


@pytest.mark.parametrize("missing", [0, 50])
def test_a_revisit_is_as_whole_as_its_original(read, missing):
    length = {"Content-Length": str(len(EXPECTED[0][3]) + missing)}
    first = warc(Visit(VISITS[0].url, VISITS[0].body, received=length))
    digest, head = first.split(b"WARC-Payload-Digest: ")[1].split()[0].decode(), [*length.items()]
    writer, answered = WARCWriter(file := io.BytesIO(), gzip=False), StatusAndHeaders("200 OK", head, "HTTP/1.1")
    writer.write_record(writer.create_revisit_record(VISITS[0].url, digest, VISITS[0].url, "2026-01-05", answered))
    assert [entry.partial for entry in read(first + file.getvalue())[0]] == [bool(missing)] * 2


def test_a_header_may_be_a_number(read):
    entries, _ = read(har(Visit(VISITS[0].url, received={"Age": 7})))
    assert entries[0].response.headers["age"] == "7"


def test_entries_come_in_the_order_of_time(read):
    entries, _ = read(har(har_entry(VISITS[2], 9), har_entry(VISITS[0], 1)))
    assert [entry.position for entry in entries] == ["entry 2", "entry 1"]


def test_half_a_surrogate_pair_costs_nothing(read):
    entries, faults = read(har(Visit(VISITS[0].url, "a\ud83d b \ude00 c"), VISITS[2]))
    assert (gist(entries)[1:], faults) == (EXPECTED[2:], [])
    assert b" b " in entries[0].response.raw_content


def test_a_body_that_the_browser_cut_short_is_partial(read):
    cut = har_entry(VISITS[0])
    cut["response"]["content"]["size"] = 5000
    assert [entry.partial for entry in read(har(cut, VISITS[0]))[0]] == [True, False]
