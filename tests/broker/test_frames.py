from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from plainview.broker.frames import Frames


@given(st.lists(st.binary(max_size=9), max_size=5), st.integers(1, 12))
def test_the_ends_of_messages_are_found_however_the_stream_is_cut(messages, size):
    framed = [b"\0" + len(message).to_bytes(4) + message for message in messages]
    stream, ends, frames = b"".join(framed), set(accumulate(map(len, framed))), Frames()
    for start in range(0, len(stream), size):
        assert frames.ends_with(stream[start : start + size]) == (min(start + size, len(stream)) in ends)
