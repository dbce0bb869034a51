"""Each shortcut answers as the part of mitmproxy that it replaces."""

from hypothesis import given, settings
from hypothesis import strategies as st
from mitmproxy import http

from plainview.proxy.mitm.speed import shortcuts

NAMES = st.sampled_from(["Vary", "vary", "set-cookie", "É", "é", "\udcff", b"VARY", b"\xff", ""])
VALUES = st.sampled_from(["", "a", "b, c", "é", "\udcc3", b"\xa9"])
STEPS = st.lists(st.tuples(st.sampled_from(["add", "set", "pop"]), NAMES, VALUES), max_size=8)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(STEPS, NAMES)
def test_headers_read_the_same_after_any_changes(steps, asked):
    methods = {name: method for owner, name, method in shortcuts.patches() if owner is http.Headers}
    stock, quick = http.Headers(), type("Quick", (http.Headers,), methods)()
    for step, name, value in steps:
        for headers in (stock, quick):
            {"add": headers.add, "set": headers.__setitem__, "pop": headers.pop}[step](name, value)
        assert quick.fields == stock.fields
        assert (quick.get(asked), quick.get_all(asked)) == (stock.get(asked), stock.get_all(asked))
        assert (asked in quick) == (asked in stock)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("a1.:-_@[/?#", max_size=6), st.text("a/?#;%[ \\é", max_size=6))
def test_request_lines_read_the_same(authority, path):
    def outcome(parse):
        try:
            return parse(f"GET http://{authority}/{path} HTTP/1.1".encode())
        except ValueError as error:
            return str(error)

    assert outcome(shortcuts._read_request_line) == outcome(shortcuts._stock_request_line)
