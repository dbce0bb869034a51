"""Chromium's URL parser is the oracle for origins. Nothing is navigated to, and no name is looked up."""

import json
import random
import re

import pytest

from plainview.policy.origins import DEFAULT_PORTS, SCHEMES, Origin, origin_of
from plainview.policy.urls.patterns import OriginList

STARTS = [*["http://"] * 4, "https://", "HTTP:", "ws:/", "wss:\\\\", "http:///", " http://", "\1http://", "ht\ttp://"]
PIECES = [
    *"...a01:@\\/?#[]\t\n -_*éßςΣ。Ａ１İẞ\xad\u200b\u0301\x1f\u3000",
    "shop",
    "example",
    "shop.example",
    "xn--bcher-kva",
]
PIECES += ["127", "0x7f", "010", "256", "4294967295", ":80", ":443", ":065535", "%2e", "%41", "%25", "%c3%a9", "%3a"]
PIECES += ["[::1]", "[1:0:0:2::]", "[2001:DB8::1.2.3.4]"]
PARSE = """urls => JSON.stringify(JSON.parse(urls).map(text => {
  try { const url = new URL(text); return [url.protocol, url.hostname, url.port] } catch { return null }
}))"""
# Chromium also takes hosts that no resolver does, such as `a b` and `a..b`. The policy refuses those.
DIALLABLE = re.compile(r"[\w-]+(\.[\w-]+)*|[\da-f:]+")


@pytest.fixture(scope="module")
def parsed(browser):
    """Generated URLs, each with its origin in Chromium."""
    chance = random.Random(1)
    urls = [chance.choice(STARTS) + "".join(chance.choices(PIECES, k=chance.randint(1, 5))) for _ in range(10_000)]
    answers = json.loads(browser.new_page().evaluate(PARSE, json.dumps(urls)))

    def origin(protocol, host, port):
        scheme = SCHEMES[protocol.removesuffix(":")]
        return Origin(scheme, host.strip("[]").removesuffix("."), int(port or DEFAULT_PORTS[scheme]))

    found = [(url, origin(*answer)) for url, answer in zip(urls, answers, strict=True) if answer]
    assert len(found) > 3000
    return found


def test_a_url_has_the_origin_that_chromium_gives_it_or_none(parsed):
    assert [(url, ours, theirs) for url, theirs in parsed if (ours := origin_of(url)) not in (None, theirs)] == []


def test_no_name_that_can_be_dialled_is_refused(parsed):
    names = [(url, theirs) for url, theirs in parsed if DIALLABLE.fullmatch(theirs.host) and ":" not in theirs.host]
    assert [url for url, theirs in names if theirs.port and "*" not in url and not origin_of(url)] == []


def test_patterns_match_as_they_would_on_chromiums_reading(parsed):
    allowed = OriginList(["shop", "https://127", "*.example:*"])

    def is_meant(origin):
        usual = origin.port == DEFAULT_PORTS[origin.scheme]
        named = origin.host == "shop" or (origin.scheme, origin.host) == ("https", "0.0.0.127")
        return (usual and named) or origin.host.endswith(".example")

    verdicts = [(bool(allowed.match(ours)), is_meant(theirs)) for url, theirs in parsed if (ours := origin_of(url))]
    assert set(verdicts) == {(True, True), (False, False)}
