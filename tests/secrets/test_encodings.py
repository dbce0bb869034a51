"""A known value is found however it is encoded, at the place where it stands."""

import base64
import json
from urllib.parse import quote_from_bytes, quote_plus

from hypothesis import given, settings
from hypothesis import strategies as st

from plainview.secrets.encodings import KnownValues, Occurrence

ENCODINGS = [
    lambda data: data,
    lambda data: data.hex().upper().encode(),
    lambda data: quote_plus(data).encode(),
    lambda data: b"".join(b"%%%02x" % byte for byte in data),
    lambda data: quote_from_bytes(quote_from_bytes(data).encode()).encode(),
    lambda data: json.dumps(data.decode()).replace("/", "\\/").encode(),
    base64.b64encode,
    base64.encodebytes,
    lambda data: json.dumps(base64.encodebytes(data).decode()).encode(),
    lambda data: base64.urlsafe_b64encode(data).rstrip(b"="),
    lambda data: quote_plus(base64.b64encode(data)).encode(),
    lambda data: base64.b64encode(quote_from_bytes(data, safe="").encode()),
]
TEXT = "abcXYZ019 +/=_-.~?>"


def known(*values):
    found = KnownValues()
    for value in values:
        found.add(value)
    return found


@settings(derandomize=True, deadline=None)
@given(st.text(TEXT + "ü", min_size=6, max_size=90), st.text(TEXT, max_size=7), st.text(TEXT, max_size=3))
def test_a_value_is_found_in_every_encoding_at_every_alignment(value, before, after):
    values = known(value)
    for encode in ENCODINGS:
        assert {found.value for found in values.find(encode((before + value + after).encode()))} == {value}


def test_a_value_is_found_behind_html_and_script_escapes():
    known = KnownValues()
    known.add("a&b'c\"d<9")
    for echo in (b"a&amp;b&#39;c&quot;d&lt;9", b"a&amp;b&#x27;c&#034;d&lt;9", rb"a\x26b\'c\"d\u003c9"):
        assert {(found.start, found.end) for found in known.find(b"> " + echo + b" <")} == {(2, 2 + len(echo))}


def test_offsets_index_the_data_as_given():
    assert set(known("heron/1").find(b"%20%2520her%6Fn%252F1%20")) == {Occurrence(8, 21, "heron/1")}


def test_near_misses_short_values_and_discarded_values_are_not_found():
    values = known("heron-lantern", "egret-lantern", "en")
    values.discard("egret-lantern")
    assert len(values) == 1 and not list(values.find(b"heron-lanter egret-lantern en"))
    assert list(values.find(b"HERON-LANTERN.example.test"))
