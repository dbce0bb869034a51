import json
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainview.content import marks
from plainview.content.restore import may_need_restoring, restore_body, restore_target
from plainview.content.seal import Sealer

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
def test_another_origin_gets_nothing_opened_or_removed(change):
    """An agent may quote an alert to another site, and no site may read another's seals."""
    body = ENCODINGS[FORM](ALTERED[change])
    assert restore_body(body, FORM, OTHER_KEY) == body


def test_files_and_binary_bodies_are_left_alone():
    """A saved copy of a page is uploaded as it was saved."""
    upload = multipart(ALTERED["sealed"], 'name="a"; filename="page.html"')
    assert restore_body(upload, "multipart/form-data; boundary=b", KEY) == upload
    assert restore_body(upload, "application/zip", KEY) == upload


@given(st.binary() | st.text('"\\{[<>/a%+=&\r\n-b').map(str.encode), st.sampled_from(list(ENCODINGS)))
def test_anything_else_keeps_its_bytes(noise, content_type):
    """However malformed."""
    body = noise + b"SECURITY pv-1-plainview-x-" + noise
    assert restore_body(body, content_type, KEY) == body
