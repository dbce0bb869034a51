"""A short body that comes again is not cleaned again, unless anything that decides the result has changed."""

from dataclasses import replace

from support.cleaning import ASIDE, ORDER

from plainview.content.values import Cleaned, Document, Settings
from plainview.proxy.stages.clean.clean_cache import MAX_BYTES, MAX_ENTRIES, Repeats


def test_a_new_body_at_the_same_address_is_judged(proxy, site):
    url = site.serve("/status.txt", "Nothing new today.")
    assert [proxy.fetch(url).text for _ in range(2)] == ["Nothing new today."] * 2
    site.serve("/status.txt", ORDER)
    assert all(proxy.fetch(url).text.startswith("[SECURITY") for _ in range(2))
    assert [entry.get("risk", 0) > 0 for entry in proxy.audit("request") if entry["url"] == url] == [0, 0, 1, 1]


def test_the_same_page_follows_a_change_of_its_sheet(proxy, site):
    site.serve("/a.css", "p{color:#000}")
    url = site.serve("/a.html", f"<!doctype html><link rel=stylesheet href=a.css><p>{ASIDE}")
    assert ASIDE in proxy.fetch(url).text
    site.serve("/a.css", "p{display:none}")
    assert ASIDE not in proxy.fetch(url).text


def test_only_the_query_may_differ_and_memory_is_bounded():
    repeats, settings, cleaned = Repeats(), Settings(), Cleaned(b"ok", "text/plain", "")
    poll = Document(b"ok", "text/plain", url="https://example.test/poll?1")
    repeats.keep(poll, settings, cleaned)
    assert repeats.find(replace(poll, url="https://example.test/poll?2"), settings) is cleaned
    assert repeats.find(replace(poll, url="https://example.test/poll.md"), settings) is None
    assert repeats.find(poll, Settings(withhold=False)) is None
    repeats.keep(long := replace(poll, body=bytes(MAX_BYTES)), settings, cleaned)
    assert repeats.find(long, settings) is None
    for number in range(MAX_ENTRIES):
        repeats.keep(replace(poll, body=b"%d" % number), settings, cleaned)
    assert repeats.find(poll, settings) is None
