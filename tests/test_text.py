"""JSON keeps its meaning, and loses only the halves of surrogate pairs that stand alone."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from plainview.text import without_lone_surrogates

PIECES = st.sampled_from(["\ud83d", "\ude00", "😀", "é", "\\", "ud83d", "\n", "a"])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(PIECES, max_size=8).map("".join))
def test_it_reads_as_a_browser_would_mend_it(text):
    mended = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    assert json.loads(without_lone_surrogates(json.dumps(text).encode())) == mended
