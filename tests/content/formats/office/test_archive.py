"""Which archives are read, which are refused, and what becomes of a cleaned one that is sent back."""

import base64
import io
import json
import random

import docx
import openpyxl
import pytest
from support.cleaning import ASIDE, ORDER
from support.office import DOCX, SHOWN, cleaned, everything_in, saved, unzipped, with_hidden_run, zipped

from plainview.content.decode.flow import route_response
from plainview.content.decode.routing import Route
from plainview.content.decode.sniff import is_office
from plainview.content.limits import MAX_OFFICE_BYTES, MAX_OFFICE_MEMBERS
from plainview.content.values import Document, Settings, UnreadableError
from plainview.scan.inputs import file_input

FILE = with_hidden_run(ORDER)
MEMBERS = unzipped(FILE)
ODT = {"mimetype": "application/vnd.oasis.opendocument.text"}
EPUB = {"mimetype": "application/epub+zip", "META-INF/container.xml": "<container/>"}


def with_password():
    at = FILE.index(b"PK\x01\x02") + 8
    return FILE[:at] + b"\x01" + FILE[at + 1 :]


REFUSED = {
    "password": (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(2000), "encrypted"),
    "zip password": (with_password, "encrypted"),
    "opendocument password": (
        lambda: zipped(ODT | {"META-INF/manifest.xml": "<m><encryption-data/></m>"}),
        "encrypted",
    ),
    "protected book": (lambda: zipped(EPUB | {"META-INF/encryption.xml": "<e><EncryptionMethod/></e>"}), "encrypted"),
    "cut off": (lambda: FILE[:5000], "ZIP archive can't be read"),
    "bad xml": (lambda: zipped(MEMBERS | {"word/document.xml": "<w:document"}), "not well-formed"),
    "entities": (lambda: zipped(MEMBERS | {"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}), "entities"),
    "twins": (lambda: zipped(MEMBERS | {"Word/Document.xml": "<a/>"}), "one name"),
    "two formats": (lambda: zipped(EPUB | MEMBERS), "both an EPUB and an Office file"),
    "two sets of styles": (
        lambda: zipped(unzipped(saved(openpyxl.Workbook())) | {"a.xml": "<styleSheet/>"}),
        "two sets of styles",
    ),
    "inflates": (lambda: zipped(MEMBERS | {"a.bin": bytes(MAX_OFFICE_BYTES)}), "limit of 64 MiB"),
    "many files": (lambda: zipped(MEMBERS | dict.fromkeys(map(str, range(MAX_OFFICE_MEMBERS)), "")), "10,000 files"),
}


@pytest.mark.parametrize(("build", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(build, cause):
    with pytest.raises(UnreadableError, match=cause):
        cleaned(build(), DOCX)


def test_a_damaged_file_is_cleaned_or_refused():
    rng = random.Random(0)
    small = zipped({name: MEMBERS[name] for name in ("[Content_Types].xml", "word/document.xml")})
    for _ in range(300):
        body = bytearray(small)
        body[rng.randrange(4, len(body))] = rng.randrange(256)
        try:
            result = cleaned(bytes(body), DOCX)
        except UnreadableError:
            continue
        assert "heron" not in everything_in(result.body)


@pytest.mark.parametrize("first", ["pkg/__init__.py", "META-INF/MANIFEST.MF", "_rels/.rels", "[Content_Types].xml"])
def test_a_package_is_not_opened(first):
    body = zipped({first: ORDER, "lib/template.docx": FILE, "lib/notes.xml": f"<a>{ORDER}</a>"})
    assert cleaned(body).body == body and cleaned(body).findings == ()


@pytest.mark.parametrize("name", ["document.svg", "document.html"])
def test_a_part_is_read_whatever_it_is_called(name):
    old, new = b"document.xml", name.encode()
    body = zipped({key.replace("document.xml", name): data.replace(old, new) for key, data in MEMBERS.items()})
    assert ORDER in docx.Document(io.BytesIO(body)).paragraphs[0].text
    assert "heron" not in everything_in(cleaned(body).body)


def test_a_file_inside_another_is_cleaned():
    outer = zipped(unzipped(saved(docx.Document())) | {"word/embeddings/one.docx": FILE})
    assert "heron" not in everything_in(unzipped(cleaned(outer).body)["word/embeddings/one.docx"])


def test_scan_knows_a_file_by_its_name(tmp_path):
    (path := tmp_path / "HOURS.DOCX").write_bytes(zipped({"padding": bytes(9)} | MEMBERS))
    document = file_input(str(path), None, "").document
    assert cleaned(document.body, document.content_type).risk >= 7


def test_a_cleaned_file_is_never_stored(proxy, site):
    def upload(body, content_type=DOCX):
        return proxy.fetch(site.serve("/upload", "saved"), "PUT", body, {"Content-Type": content_type})

    proxy.reset(f'[[grants]]\norigin = "{site.url}"\nact = true\nkinds = ["unreadable"]')
    original = with_hidden_run(ASIDE)
    reply = proxy.fetch(site.serve("/hours", original, {"Content-Type": "application/octet-stream"}))
    assert SHOWN in everything_in(reply.body) and "heron" not in everything_in(reply.body)
    saved_anew = saved(docx.Document(io.BytesIO(reply.body)))
    in_json = json.dumps({"content": base64.b64encode(saved_anew).decode()}).encode()
    refused = [upload(reply.body), upload(saved_anew), upload(in_json, "application/json")]
    assert [answer.blocked for answer in refused] == ["unrestorable"] * 3
    assert upload(original).text == "saved" and site.received[-1].body == original


PADDING = {"cover.bin": random.Random(0).randbytes(1_500_000)}
GENERIC = {"Content-Type": "application/octet-stream"}


@pytest.mark.parametrize("has_length", [True, False])
@pytest.mark.parametrize("first", [{"notes.txt": "Hours"}, PADDING, {"[Content_Types].xml": ""} | PADDING])
def test_a_file_is_known_whatever_it_begins_with(proxy, site, first, has_length):
    headers = GENERIC | ({} if has_length else {"Content-Length": None, "Connection": "close"})
    text = everything_in(proxy.fetch(site.serve("/get", zipped(first | MEMBERS), headers)).body)
    assert SHOWN in text and "heron" not in text
    archive = zipped(first | {"word/list.txt": ORDER, "hours.docx": FILE})
    assert proxy.fetch(site.serve("/other", archive, headers)).body == archive


def test_an_opendocument_file_is_known_by_its_directory():
    assert is_office(zipped(PADDING | ODT | {"content.xml": "<a/>"}))
    assert not is_office(zipped(PADDING | {"content.xml": "<a/>"}))


@pytest.mark.parametrize(
    ("name", "length", "reader", "expected"),
    [
        ("get", 1 << 20, "client", Route.CLEAN),
        ("hours.docx", 1 << 30, "client", Route.CLEAN),
        ("get", 1 << 30, "client", Route.PASS),
        ("get", 1 << 20, "program", Route.PASS),
        ("get", 1 << 20, "script", Route.PASS),
        ("tool.whl", 1 << 20, "client", Route.PASS),
        ("photos.ZIP", None, "client", Route.PASS),
    ],
)
def test_an_archive_waits_only_if_it_could_be_a_document(name, length, reader, expected):
    start = Document(zipped(PADDING)[:5000], "application/octet-stream", url=f"http://site.test/{name}", reader=reader)
    assert route_response(start, Settings(), length, complete=False, waited=True) is expected
