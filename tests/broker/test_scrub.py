"""An echo goes however it is spelled and wherever a stream is cut, and all other bytes stay."""

import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainview.broker.byte_range import ByteRange
from plainview.broker.scrub import Scrubber, StreamScrubber, Watched

SECRET = "Héron & 'egret'/41\"<x>"
SCRUBBER = Scrubber(frozenset({Watched(SECRET)}))
ESCAPED = [SECRET, quote(SECRET), quote_plus(SECRET), quote(quote(SECRET)), html.escape(SECRET)]
ENCODED = [
    json.dumps(SECRET)[1:-1].encode(),
    SECRET.encode().hex().upper().encode(),
    base64.b64encode(b"a" + SECRET.encode()),
    base64.urlsafe_b64encode(b"ab" + SECRET.encode()),
    SECRET.encode("utf-16-le"),
    SECRET.encode("latin-1"),
]


@pytest.mark.parametrize("echo", ESCAPED)
def test_text_gets_the_stand_in(echo):
    assert SCRUBBER.scrub(f"a {echo} b".encode(), b"gone") == b"a gone b"


@pytest.mark.parametrize("echo", ENCODED)
def test_encoded_forms_are_overwritten(echo):
    scrubbed = SCRUBBER.scrub(echo, None)
    assert len(scrubbed) == len(echo) and scrubbed.count(b"A") > len(echo) * 0.8


@given(st.binary(), st.sampled_from([*map(str.encode, ESCAPED), *ENCODED]), st.binary(), st.integers(1, 40))
def test_a_stream_gives_what_the_whole_gives(before, echo, after, size):
    whole, stream = before + echo + after, StreamScrubber(SCRUBBER, None)
    chunks = [stream.feed(whole[start : start + size], False) for start in range(0, len(whole), size)]
    assert b"".join([*chunks, stream.feed(b"", True)]) == SCRUBBER.scrub(whole, None)


@pytest.mark.parametrize("echo", [*map(str.encode, ESCAPED), *ENCODED])
def test_a_long_body_is_scrubbed_like_a_short_one(echo):
    filler = b". " * 4096
    assert SCRUBBER.scrub(filler + echo + filler, None) == filler + SCRUBBER.scrub(echo, None) + filler


def test_a_range_is_not_served_up_to_an_edge_that_the_origin_chose():
    asked = ByteRange.parse("bytes=100-", 10)
    assert asked.widened == "bytes=90-"
    assert asked.window("bytes 90-199/1000").content_range == "bytes 100-189/1000"
    assert asked.window("bytes 100-199/1000") is None
    assert ByteRange.parse("bytes=0-1,4-5", 10) is None
