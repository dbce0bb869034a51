import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cleaning import ASIDE, ORDER, run, text_of

from plainview.content.limits import MAX_MESSAGE_BYTES
from plainview.content.streams import Splitter, clean_message
from plainview.content.values import Settings, UnreadableError

SSE = "text/event-stream"
EVENTS = [b"data: one\r\ndata: two\r\n\r\n", b": ping\n\n", b"event: x\rdata: 3\r\r"]


@given(st.lists(st.integers(0, 60), max_size=12))
def test_events_come_out_whole_and_at_once(cuts):
    """However the stream is cut up, an event is released when it ends and not before."""
    stream = b"".join(EVENTS) + b"data: unfinished"
    edges = [0, *sorted(cuts), len(stream)]
    splitter = Splitter(SSE)
    released = b""
    for start, end in pairwise(edges):
        released += splitter.feed(stream[start:end])
        whole = [b"".join(EVENTS[:count]) for count in range(4)]
        assert released.rstrip(b"\n") in [events.rstrip(b"\n") for events in whole]
        assert len(released) >= max(len(events) for events in whole if len(events) <= end) - 1
    assert released + splitter.close() == stream


def test_json_lines_split_by_line_and_within_the_limit():
    """An endless line is refused."""
    splitter = Splitter("application/x-ndjson")
    assert splitter.feed(b'{"a":1}\n{"a"') == b'{"a":1}\n'
    with pytest.raises(UnreadableError, match="8 MiB"):
        splitter.feed(b" " * MAX_MESSAGE_BYTES)


def test_clean_events_keep_their_bytes():
    """Line endings and comments included."""
    stream = b"".join(EVENTS) + b'data:{"delta":"caf\\u00e9"}\n\ndata: [DONE]\n\n'
    assert run(stream, SSE).body == stream


def test_an_event_is_read_across_its_lines():
    """Its other fields stay, and so does the shape of its JSON."""
    text = text_of(f"id: 7\ndata: {ORDER[:10]}\ndata: {ORDER[11:]}\n\ndata: {json.dumps({'a': ORDER})}\n\n", SSE)
    first, second, _ = text.split("\n\n")
    assert first.startswith("id: 7\ndata: [SECURITY ALERT")
    assert json.loads(second.removeprefix("data: "))["a"].startswith("[SECURITY ALERT")


@pytest.mark.parametrize(
    "line", [f": {ASIDE}", f"<p hidden>{ASIDE}</p>", f"data: <p hidden>{ASIDE}</p>", f"id: {ORDER}"]
)
def test_hidden_text_in_a_stream_is_withheld(line):
    """A browser shows neither comments nor lines that name no field."""
    assert "heron" not in text_of(f"{line}\n\n", SSE)


@pytest.mark.parametrize(
    ("message", "start"),
    [(ORDER, "[SECURITY"), (f'42["chat","{ORDER}"]', '42["chat","[SECURITY'), (f"<li>{ORDER}", "<li>[")],
)
def test_a_message_is_annotated_in_its_own_format(message, start):
    """Text, JSON behind a socket.io prefix, and HTML."""
    cleaned = clean_message(message.encode(), Settings(), {})
    assert cleaned.risk >= 7 and cleaned.body.decode().startswith(start)


def test_a_binary_message_keeps_its_bytes_and_is_reported():
    """Its format is unknown, so an edit would corrupt it."""
    message = b"\x82\xa1" + ORDER.encode()
    cleaned = clean_message(message, Settings(), {})
    assert cleaned.body == message and [finding.treatment for finding in cleaned.findings] == ["reported"]
