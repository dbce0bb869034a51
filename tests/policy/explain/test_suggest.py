"""The suggested policy admits what was seen and no more, and no page can write a line of it."""

import tomllib

from hypothesis import given
from hypothesis import strategies as st

from plainview.policy import Request, Task, decide
from plainview.policy.actions.classify import classify
from plainview.policy.config.action_rules import Actions
from plainview.policy.config.loading import parse_policy
from plainview.policy.explain import suggest as suggestions
from plainview.policy.explain.suggest import Sighting, suggest

RULES = Actions()
PAGE = {"Referer": "https://shop.example/", "Sec-Fetch-Dest": "empty"}
WORK = [
    Request.to("GET", "https://shop.example/", {"Accept": "text/html"}),
    Request.to("GET", "https://shop.example/a.js", PAGE),
    Request.to("GET", "https://cdn.example/a.js", PAGE),
    Request.to("POST", "https://find.example/v1/search", PAGE, b"q=a"),
    Request.to("POST", "https://api.example/cart", PAGE, b"sku=1"),
]
NOISE = [
    Request.to("POST", "https://ads.example/a", PAGE | {"Content-Type": "text/ping"}, b"PING"),
    Request.to("GET", "http://clients2.google.com/time/1/current", {"User-Agent": "HeadlessChrome/156"}),
    Request.to("POST", "https://accounts.google.com/a", {"Sec-Fetch-Site": "none", "Sec-Fetch-Mode": "no-cors"}),
]


def sight(rules, request, *arguments, **options):
    return suggestions.sight(request, classify(rules, request), *arguments, **options)


def test_the_smallest_policy_that_admits_the_work():
    text = suggest(sight(RULES, request) for request in WORK + NOISE)
    assert tomllib.loads(text) == {
        "mode": "action",
        "allow": ["https://api.example", "https://shop.example"],
        "subresources": ["https://cdn.example", "https://find.example"],
        "trust": {"medium": ["https://api.example", "https://shop.example"]},
        "actions": {"reads": ["https://find.example/v1/search"]},
    }
    assert all(decide(parse_policy(text), Task(id="t"), request, 0).allowed for request in WORK)


def test_the_budget_is_that_of_the_busiest_run():
    sightings = [sight(RULES, WORK[-1], run) for run in ["a"] * 60 + ["b"] * 10]
    assert parse_policy(suggest(sightings)).actions.budget == 60


def test_what_an_injection_may_have_caused_is_only_mentioned():
    text = suggest([sight(RULES, WORK[0]), sight(RULES, WORK[-1], doubt="tainted")])
    assert tomllib.loads(text) == {"mode": "read-only", "allow": ["https://shop.example"]}
    assert "https://api.example: first asked for after" in text


HOSTILE = st.lists(st.sampled_from(['"', "\n", "\\", "]", "observe = true", "#", "/search", "*", "\x7f"])).map("".join)


@given(HOSTILE, HOSTILE)
def test_no_request_can_add_a_key_or_a_wildcard(first, second):
    url = f"https://a.example/{first}"
    sightings = [
        sight(RULES, Request.to("POST", url, {"Origin": f"https://{second}"})),
        Sighting(f"https://{first}", second, "action", (first,), (url,)),
        Sighting("https://a.example", "navigation", "action", (first,), read_rule=url, doubt=second),
    ]
    policy = parse_policy(suggest(sightings))
    assert not policy.observe and set(policy.allow + policy.trust.medium) <= {"https://a.example", "https://search"}
