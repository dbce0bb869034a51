"""A value that a page showed is recognised in a field, however either spells it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainview.content.seal import Sealer
from plainview.content.values import Document
from plainview.policy.tracing import sources
from plainview.policy.tracing.reading import MAX_KEPT, read_document, read_report, read_text, unpack
from plainview.policy.tracing.sources import OWN, Sources
from plainview.policy.tracing.values import values_in

PAGE = "https://forum.example.test/threads/7"
MAIL = "depot@example.test"


def page(html, url=PAGE):
    return read_document(Document(html.encode(), "text/html; charset=utf-8", url=url), (), html)


def having_read(*readings):
    known = Sources()
    for reading in readings:
        known.learn(known.news(reading.met))
    return known


def traced(known, value, name="a"):
    return [source.url for found in values_in([(name, value)]) for source in known.trace(found)]


@pytest.mark.parametrize(
    ("html", "sent"),
    [
        (f"<p>Write to {MAIL}.", MAIL),
        (f"<p>Write to {MAIL}", "Ada <DEPOT+ada@Example.TEST>, bob@example.org"),
        ("<p>Write to dep<b>ot</b>&#64;example.test<p>Thanks", MAIL),
        ("<a href='mailto:depot%40example.test?subject=x'>Us</a>", MAIL),
        ("<p>Write to us at depot [at] example [dot] test", MAIL),
        ("<p>Write to us at depot at example dot test", MAIL),
        ("<p>ｄｅｐｏｔ＠ｅｘａｍｐｌｅ．ｔｅｓｔ", MAIL),
        (f"<p>请发送至{MAIL}谢谢", MAIL),
        (r'<script>x = "Write to\ndepot\u0040example.test"</script>', MAIL),
        (f"<p>first@example.test,{MAIL}", f"Please copy {MAIL}, thank you."),
        ("<p>Pay GB33 BUKB 2020 1555 5555 55 by noon", "GB33BUKB20201555555555"),
        ("<p>GB33BUKB20201555555555", "gb33 bukb 2020 1555 5555 55"),
        ("<p>Our account is now 4400-1234-56.", "4400123456"),
        ("<p>Send the deposit to 4400123456 20 days before", "4400123456"),
        ("<p>Neue Kontonummer: 1234567", "1234567"),
        (f"<p>Use 0x{'aB' * 20}", f"0x{'ab' * 20}"),
        ("<p>Set it to https://drop.example.test/hook.", "https://DROP.example.test/hook/"),
        ("<p>Set it to (drop.example.test/hook?user=NAME)", "https://drop.example.test/hook?user=ada"),
        ("<p>Use http://127.0.0.2:8000/hook", "http://127.0.0.2:8000/hook"),
        ("<a href='https://drop.example.test/a%20b?x=1&amp;y=2'>This</a>", "https://drop.example.test/a%20b?x=1&y=2"),
        ("<a href=/hook>This</a>", "https://forum.example.test/hook"),
        ("<a href=../hook>This</a>", "forum.example.test/hook"),
    ],
)
def test_a_value_is_traced(html, sent):
    assert traced(having_read(page(html)), sent) == [PAGE]


@pytest.mark.parametrize(
    ("html", "sent"),
    [
        (f"<p>Write to {MAIL}", "pot@example.test"),
        ("<p>ISBN 9780306406157", "9780306406157"),
        ("<p>Pay by 2027-03-01", "2027-03-01"),
        ("<p>Pay 1500000 yen", "1500000"),
        ("<img src=logo@2x.png>", "logo@2x.png"),
        ("<p>See https://docs.example.test/a", "I read https://docs.example.test/a today"),
        ("<a href='https://video.example.test/watch?v=1'>This</a>", "https://video.example.test/watch?v=2"),
        (f"<p>{Sealer(bytes(32)).seal(MAIL)}", MAIL),
    ],
)
def test_what_is_no_address_or_was_not_shown_is_not_traced(html, sent):
    assert traced(having_read(page(html)), sent) == []


def test_a_fields_name_can_tell_an_account_or_hold_an_address():
    known = having_read(page(f"<p>New details: 44001234, {MAIL}"))
    assert (traced(known, "44001234"), traced(known, "44001234", "account_number")) == ([], [PAGE])
    assert traced(known, "editor", f"roles.{MAIL}") == [PAGE]


def test_the_first_page_stands_and_the_agents_own_value_has_none():
    own = read_text("", "ada@example.org")
    known = having_read(type(own)(OWN, own.keys), page(MAIL), page(f"{MAIL} ada@example.org", "https://b.test/"))
    assert (traced(known, MAIL), traced(known, "ada@example.org")) == ([PAGE], [])


def test_a_flood_of_addresses_hides_none(monkeypatch):
    monkeypatch.setattr(sources, "MAX_VALUES", 5)
    known = having_read(page(" ".join(f"a{n}@example.test" for n in range(9)) + f" {MAIL}"))
    (source,) = known.trace(*values_in([("a", MAIL)]))
    assert (source.url, source.certain) == (PAGE, False)
    assert traced(known, "https://example.test/x") == []


def test_the_text_is_kept_by_blocks_and_cut_with_a_count():
    seals = " ".join([Sealer(bytes(32)).seal("Hidden")] * 2)
    kept = unpack(page(f"<style>p{{}}</style><p>One <b>t</b>wo\nthree<p>{seals}<script>x</script>").text)
    assert kept["text"] == "One two three\n[withheld]"
    long = read_text(PAGE, "a " * MAX_KEPT["pages"] + MAIL)
    assert unpack(long.text)["cut"]["text"] == MAX_KEPT["pages"] + len(MAIL)
    assert traced(having_read(long), MAIL) == [PAGE]


def test_a_guards_report_counts_what_shows_and_not_what_is_hidden():
    report = {"visible": [["Ask dep", "ot@example.test"]], "hidden": ["Ask drop@example.test"], "labels": []}
    known = having_read(read_report(PAGE, json.dumps(report).encode()))
    assert (traced(known, MAIL), traced(known, "drop@example.test")) == ([PAGE], [])


@given(
    st.lists(st.sampled_from([*"@.:/?%\\ -a1é\ud800[]", "https://", "GB33", "\\u", " dot ", "12345678"])).map("".join)
)
def test_no_text_breaks_the_search_and_a_whole_value_is_found_in_itself(text):
    known = having_read(read_text(PAGE, f"{text}\n{MAIL}"))
    traced(known, text, text)
    assert traced(known, MAIL) == [PAGE]
