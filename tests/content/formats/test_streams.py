import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.cleaning import ASIDE, ORDER, in_tags, restored, run, text_of

from plainview.content.decode.windows import WINDOW_BYTES, Splitter
from plainview.content.formats.streams import clean_message, clean_window
from plainview.content.limits import MAX_MESSAGE_BYTES
from plainview.content.strip.restore import restore_body
from plainview.content.values import Document, Settings, UnreadableError

SSE = "text/event-stream"
EVENTS = [b"data: one\r\ndata: two\r\n\r\n", b": ping\n\n", b"event: x\rdata: 3\r\r"]


def flow(chunks, kind, url="http://site.test/", live=True):
    """What is sent on after each chunk and at the end, and the highest risk."""
    splitter, trail, sent, risk = Splitter(Document(b"", kind, url=url), Settings(), live=live), {}, [], 0
    for index, chunk in enumerate([*chunks, b""]):
        sent.append(b"")
        for window in splitter.feed(chunk.encode() if isinstance(chunk, str) else chunk, last=index == len(chunks)):
            cleaned, trail = clean_window(window, trail, Settings(), {})
            sent[-1], risk = sent[-1] + cleaned.body, max(risk, cleaned.risk)
    return sent, risk


def cut_at(body, cuts):
    return [body[start:end] for start, end in pairwise([0, *sorted(cuts), len(body)])]


@given(st.lists(st.integers(0, 60), max_size=12))
def test_events_come_out_whole_and_at_once(cuts):
    """However the stream is cut up, an event is released when it ends and not before."""
    stream = b"".join(EVENTS) + b"data: unfinished"
    sent, _ = flow(cut_at(stream, cuts), SSE)
    whole = [b"".join(EVENTS[:count]) for count in range(4)]
    for count, end in enumerate([*sorted(cuts), len(stream)], 1):
        released = b"".join(sent[:count])
        assert released.rstrip(b"\n") in [events.rstrip(b"\n") for events in whole]
        assert len(released) >= max(len(events) for events in whole if len(events) <= end) - 1
    assert b"".join(sent) == stream


HIDDEN = f"<p hidden>{ASIDE}</p>"
PART = f"\r\nContent-Type: application/json\r\n\r\n{json.dumps([HIDDEN])}\r\n--b"
STREAMS = {
    "application/json": json.dumps({"a": [True, 1.5, 'caf\xe9 "\\', HIDDEN], "b": None}),
    "multipart/mixed; boundary=b": f"--b{PART}{PART}--\r\n",
    "text/plain": f"Caf\xe9 hours{in_tags(ASIDE)} are from nine.",
    "text/csv": f"id,name\n1,Caf\xe9{in_tags(ASIDE)}\n2,Inn\n",
}


@settings(max_examples=25)
@pytest.mark.parametrize("kind", STREAMS)
@given(st.lists(st.integers(0, 330), max_size=5))
def test_what_is_withheld_does_not_depend_on_the_chunks(kind, cuts):
    text = b"".join(flow(cut_at(STREAMS[kind].encode(), cuts), kind)[0]).decode()
    assert "heron" not in text and not any(char in text for char in in_tags("heron"))
    assert restore_body(text.encode(), kind, Settings().seal_key) == STREAMS[kind].encode()


@pytest.mark.parametrize(
    ("kind", "unit"),
    [
        ("application/json", '{"type":"ADDED"}'),
        ("text/plain", "Once upon"),
        ("multipart/mixed; boundary=b", "--b\r\nContent-Type: application/json\r\n\r\n{}\r\n--b"),
        ("multipart/x-mixed-replace; boundary=b", "--b\r\nContent-Length: 5\r\n\r\nHours"),
    ],
)
def test_a_whole_unit_is_never_held_back(kind, unit):
    assert flow([unit], kind)[0] == [unit.encode(), b""]


@pytest.mark.parametrize(
    ("kind", "write"),
    [
        (SSE, lambda word: f"data: {word}\n\n"),
        (SSE, lambda word: f"data: {json.dumps({'id': 'chat-12345678', 'delta': {'content': f' {word}'}})}\n\n"),
        ("application/x-ndjson", lambda word: json.dumps({"response": f"{word} ", "done": False}) + "\n"),
        ("text/plain", lambda word: f"{word} "),
    ],
    ids=["words", "deltas", "json-lines", "text"],
)
def test_an_order_that_arrives_a_word_at_a_time_is_marked(kind, write):
    for text, is_order in ((f"{ASIDE} {ORDER}", True), (f"{ASIDE} {ASIDE}", False)):
        chunks = [write(word) for word in text.split()]
        for sent, risk in (flow(chunks, kind), flow(["".join(chunks)], kind)):
            assert (risk >= 7, b"[SECURITY ALERT" in b"".join(sent)) == (is_order, is_order)
            assert restored(b"".join(sent).decode()) == "".join(chunks)


def test_an_order_across_messages_is_marked():
    trail, risks = {}, []
    for word in ORDER.split():
        cleaned, trail = clean_message(json.dumps({"text": f" {word}"}).encode(), "", trail, Settings(), {})
        risks.append(cleaned.risk)
    assert risks[0] == 0 and max(risks) >= 7


def test_a_body_of_known_length_is_cleaned_alike_however_it_arrives():
    """A resumed download depends on it."""
    rows = b"1234567,7654321\n" * (WINDOW_BYTES // 16 - 1)
    table = rows + f"8,{ORDER}\n".encode() + rows
    once, twice = (
        b"".join(flow(cut_at(table, cuts), "text/csv", live=False)[0]) for cuts in ([], [9, WINDOW_BYTES - 3])
    )
    assert once == twice and once.count(b"[SECURITY ALERT") == 1 and once.count(b",") == table.count(b",")


def test_a_long_string_flows_unless_it_has_markup():
    body = b'{"file": "%b", "note": "%b"}' % (b"0123" * (MAX_MESSAGE_BYTES // 4 + WINDOW_BYTES), HIDDEN.encode())
    text = b"".join(flow([body], "application/json")[0])
    assert b"heron" not in text and json.loads(text)["file"] == json.loads(body)["file"]
    with pytest.raises(UnreadableError, match="8 MiB"):
        flow([body.replace(b"0123", b"<p>1", 1)], "application/json")


def test_a_stream_in_utf16_keeps_its_bytes():
    body = "id\tname\n1\tCaf\xe9\n2\tInn\n".encode("utf-16")
    assert b"".join(flow(cut_at(body, [19, 25]), "text/tab-separated-values")[0]) == body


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
    cleaned = clean_message(message.encode(), "", {}, Settings(), {})[0]
    assert cleaned.risk >= 7 and cleaned.body.decode().startswith(start)


def test_a_binary_message_keeps_its_bytes_and_is_reported():
    """Its format is unknown, so an edit would corrupt it."""
    message = b"\x82\xa1" + ORDER.encode()
    cleaned = clean_message(message, "", {}, Settings(), {})[0]
    assert cleaned.body == message and [finding.treatment for finding in cleaned.findings] == ["reported"]
