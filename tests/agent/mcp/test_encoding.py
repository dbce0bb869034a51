"""A server's JSON keeps its meaning, and loses only the halves of surrogate pairs that stand alone."""

import codecs
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from plainview.agent.mcp.encoding import ENCODING

PIECES = st.sampled_from(["\ud83d", "\ude00", "😀", "é", "\\", "ud83d", "\n", "a"])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(PIECES, max_size=8).map("".join), st.integers(1, 20))
def test_it_reads_as_a_browser_would_mend_it_wherever_the_chunks_end(text, size):
    data, decoder = f"{json.dumps(text)}\n".encode() * 2, codecs.getincrementaldecoder(ENCODING)()
    lines = "".join(decoder.decode(data[start : start + size]) for start in range(0, len(data), size)).splitlines()
    mended = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    assert list(map(json.loads, lines)) == [mended] * 2
