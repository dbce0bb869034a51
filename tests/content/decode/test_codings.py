import gzip
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainview.content.decode.codings import Decompressor, decompress, zstd
from plainview.content.values import UnreadableError

BODY = b"".join(b"<p>Opening hours %d</p>" % number for number in range(20_000))
CODED = {
    "gzip": gzip.compress(BODY),
    "X-GZip": gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]) + b"trailing",
    "deflate": zlib.compress(BODY),
    " deflate": zlib.compress(BODY, wbits=-15),
    "br": brotli.compress(BODY, quality=1),
    "zstd": zstd.compress(BODY[:9]) + b"\x50\x2a\x4d\x18\4\0\0\0skip" + zstd.compress(BODY[9:]),
    "gzip, identity, br": brotli.compress(gzip.compress(BODY), quality=1),
    "utf-8": BODY,
}


@pytest.mark.parametrize("coding", CODED)
def test_a_body_decodes_whole_and_in_pieces(coding):
    """Every coding that Chromium accepts gives the same bytes, however the wire cuts them up."""
    wire = CODED[coding]
    stream = Decompressor(coding)
    assert decompress(wire, coding) == BODY
    assert b"".join(stream.feed(piece) for piece in (wire[:1], wire[1:700], b"", wire[700:])) == BODY


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd"])
def test_a_truncated_body_gives_what_it_holds(coding):
    """Chromium renders a stream that ends early, so it has to be read."""
    start = decompress(CODED[coding][:-20], coding)
    assert start and BODY.startswith(start)


@pytest.mark.parametrize("coding", CODED)
def test_inflation_is_capped(coding):
    """A body is refused as soon as it outgrows the limit."""
    with pytest.raises(UnreadableError) as refusal:
        Decompressor(coding).feed(CODED[coding], limit=1000)
    assert refusal.value.code == "too-large"


@pytest.mark.parametrize(("coding", "cause"), [("gzip", "not valid gzip"), ("dcb", "dcb"), ("br," * 9, "more than 4")])
def test_a_refusal_names_its_cause(coding, cause):
    """What can't be decoded is never passed on."""
    with pytest.raises(UnreadableError, match=cause):
        decompress(BODY, coding)


@given(st.sampled_from(sorted(CODED)), st.integers(0, 60), st.binary(max_size=40))
def test_damage_never_crashes_a_decoder(coding, at, noise):
    """Damaged input gives bytes or an UnreadableError."""
    try:
        assert isinstance(decompress(CODED[coding][:at] + noise + CODED[coding][at:400], coding), bytes)
    except UnreadableError as error:
        assert error.reason
