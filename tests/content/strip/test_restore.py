import json
from base64 import b64encode, encodebytes
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainview.content import marks
from plainview.content.seal import Sealer
from plainview.content.strip.restore import restore_body, restore_target
from plainview.content.strip.traces import UnrestorableError, may_need_restoring

KEY, OTHER_KEY = b"k" * 32, b"o" * 32
FORM = "application/x-www-form-urlencoded"
SEALER = Sealer(KEY)
MARK = marks.mark(9, ["override"], KEY)
TEXT = 'Fish & chips, "naïve" = 100% 😀'
ALTERED = {
    "sealed": SEALER.seal(TEXT, takes_room=True),
    "annotated": TEXT[:5] + MARK + TEXT[5:],
    "redacted": MARK + marks.REDACTED + SEALER.seal(TEXT, for_good=True),
    "annotated-then-sealed": SEALER.seal(MARK + TEXT),
    "sealed-twice": SEALER.seal(TEXT[:5] + SEALER.seal(TEXT[5:], for_good=True)),
}


def multipart(value, disposition='name="a"'):
    return f"--b\r\nContent-Disposition: form-data; {disposition}\r\n\r\n{value}\r\n--b--\r\n".encode()


ENCODINGS = {
    FORM: lambda value: urlencode({"a": value, "b": "c d"}).encode(),
    'Multipart/Form-Data; boundary="b"': multipart,
    "application/json": lambda value: json.dumps({"a": [value, 1.50]}, ensure_ascii=False).encode(),
    "application/vnd.api+json": lambda value: json.dumps(
        [json.dumps({"a": value}, ensure_ascii=False)], ensure_ascii=False
    ).encode(),
    "text/plain;charset=UTF-8": str.encode,
    "": lambda value: f'42["save",{json.dumps(value, ensure_ascii=False)}]'.encode(),
}


@pytest.mark.parametrize("content_type", ENCODINGS)
@pytest.mark.parametrize("change", ALTERED)
def test_a_body_is_what_it_would_have_been(content_type, change):
    """Byte for byte, in every encoding."""
    encode = ENCODINGS[content_type]
    assert may_need_restoring(encode(ALTERED[change]))
    assert restore_body(encode(ALTERED[change]), content_type, KEY) == encode(TEXT)


@pytest.mark.parametrize("change", ALTERED)
def test_a_query_is_restored(change):
    """Other fields keep their spelling."""
    assert restore_target(f"/a?x=%7e&{urlencode({'q': ALTERED[change]})}", KEY) == f"/a?x=%7e&{urlencode({'q': TEXT})}"


def test_a_seal_in_a_path_cannot_change_its_shape():
    """What it held is data."""
    assert restore_target(f"/wiki/{SEALER.seal('../a b?')}", KEY) == "/wiki/..%2Fa%20b%3F"


def test_a_form_has_the_line_ends_that_a_browser_sends():
    """A textarea holds LF and submits CRLF."""
    assert restore_body(f"a={SEALER.seal('b\nc')}".encode(), FORM, KEY) == b"a=b%0D%0Ac"


def test_text_goes_back_into_markup_escaped():
    """A seal holds a node's text, not its source."""
    seal = SEALER.seal('a < "b"')
    body = f'<p title="{seal}" hidden>{seal}</p><!--{seal}-->'.encode()
    assert (
        restore_body(body, "text/html", KEY) == b'<p title="a &lt; &quot;b&quot;" hidden>a &lt; "b"</p><!--a < "b"-->'
    )


@pytest.mark.parametrize("change", ALTERED)
def test_another_origin_gets_marks_taken_out_and_no_seal(change):
    """No site may read another's hidden text."""
    body = ENCODINGS[FORM](ALTERED[change])
    with pytest.raises(UnrestorableError):
        restore_body(body, FORM, OTHER_KEY)
    if change == "annotated":
        assert restore_body(body, FORM, OTHER_KEY, [KEY]) == ENCODINGS[FORM](TEXT)
    else:
        with pytest.raises(UnrestorableError, match="withheld"):
            restore_body(body, FORM, OTHER_KEY, [KEY])


WRAPPINGS = {
    "upload": ("multipart/form-data; boundary=b", lambda text: multipart(text, 'name="a"; filename="a.md"')),
    "file": ("application/octet-stream", str.encode),
    "utf-16": ("text/plain", lambda text: text.encode("utf-16")),
    "base64": ("application/json", lambda text: json.dumps({"content": b64encode(text.encode()).decode()}).encode()),
    "base64-lines": ("application/json", lambda text: json.dumps([encodebytes(text.encode()).decode()]).encode()),
    "data-url": (FORM, lambda text: urlencode({"a": f"data:;base64,{b64encode(text.encode()).decode()}"}).encode()),
    "json-in-a-form": (FORM, lambda text: urlencode({"a": json.dumps([text], ensure_ascii=False)}).encode()),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("change", ALTERED)
def test_files_are_restored_too(wrapping, change):
    (content_type, encode), heading = WRAPPINGS[wrapping], "# Menu\n" * 9
    assert restore_body(encode(heading + ALTERED[change]), content_type, KEY) == encode(heading + TEXT)


@pytest.mark.parametrize(
    "encode",
    [
        lambda data: data.hex().encode(),
        lambda data: b"".join(b"%%%02x" % byte for byte in data),
        lambda data: b"A" + b64encode(data),
        lambda data: b"\n\x7f\0\1\2" * 9 + data,
    ],
    ids=["hex", "percent", "base64-out-of-line", "binary"],
)
@pytest.mark.parametrize("change", ["sealed", "annotated"])
def test_what_cannot_be_restored_is_refused(encode, change):
    with pytest.raises(UnrestorableError):
        restore_body(encode(ALTERED[change].encode()), "application/octet-stream", KEY)


def test_a_redaction_that_kept_no_seal_is_refused():
    with pytest.raises(UnrestorableError):
        restore_body(f"Hours. {MARK}{marks.REDACTED}".encode(), "text/plain", KEY)


@given(st.binary() | st.text('"\\{[<>/a%+=&\r\n-b').map(str.encode), st.sampled_from(list(ENCODINGS)))
def test_anything_else_keeps_its_bytes(noise, content_type):
    """However malformed."""
    body = noise + b"SECURITY pv-1-postgres-data-of-shop-x-large" + noise
    assert restore_body(body, content_type, KEY) == body
