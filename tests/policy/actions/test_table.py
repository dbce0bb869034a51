"""The table of actions, row by row."""

import pytest

from plainview.policy import Request, Task, decide
from plainview.policy.actions.table import parties
from plainview.policy.config.loading import parse_policy
from plainview.policy.decide import decide_download
from plainview.policy.task import Elevation

POLICY = """
allow = ["*.example"]
trust.high = ["wiki.example"]
trust.medium = ["*.shop.example", "mail.example"]
trust.low = ["forum.shop.example"]
trust.untrusted = ["ads.example"]
"""
READ_ONLY = parse_policy(POLICY)
ACTING = parse_policy(POLICY + 'mode = "action"\nactions.budget = 2')
WAIVING = parse_policy(POLICY + 'mode = "action"\nactions.waive = ["deletion"]')


def outcome(policy, host, method="POST", path="/notes", headers=None, **task):
    headers = {"Content-Type": "application/x-www-form-urlencoded", **(headers or {})}
    request = Request.to(method, f"https://{host}{path}", headers, b"colour=blue")
    decision = decide(policy, Task(id="t", **task), request, now=100)
    return {"allow": "sent", "hold": f"held: {decision.rule}"}.get(decision.verdict, decision.code)


def elevated(**keys):
    return [Elevation(**{"id": "e", "origins": ["air.example", "ads.example"], "expires": 200, "budget": 1, **keys})]


@pytest.mark.parametrize(
    ("policy", "host", "method", "expected"),
    [
        (READ_ONLY, "wiki.example", "GET", "sent"),
        (READ_ONLY, "wiki.example", "POST", "read-only"),
        (ACTING, "news.example", "POST", "low-trust"),
        (ACTING, "forum.shop.example", "POST", "low-trust"),
        (ACTING, "www.shop.example", "POST", "sent"),
        (ACTING, "www.shop.example", "DELETE", "held: sensitive"),
        (ACTING, "wiki.example", "DELETE", "held: sensitive"),
        (WAIVING, "wiki.example", "DELETE", "sent"),
        (WAIVING, "mail.example", "DELETE", "held: sensitive"),
        (ACTING, "elsewhere.test", "POST", "not-allowed"),
    ],
)
def test_mode_trust_and_sensitivity(policy, host, method, expected):
    assert outcome(policy, host, method) == expected


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Origin": "https://wiki.example"}, "sent"),
        ({"Origin": "https://news.example"}, "low-trust"),
        ({"Origin": "https://mail.example", "Referer": "https://news.example/a"}, "low-trust"),
        ({"Origin": "null"}, "low-trust"),
        ({"Origin": "null", "Sec-Fetch-Site": "same-origin"}, "sent"),
        ({"Sec-Fetch-Site": "cross-site"}, "low-trust"),
    ],
)
def test_the_triggering_page_counts(headers, expected):
    assert outcome(ACTING, "mail.example", headers=headers) == expected


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ({"spent": 2}, "held: actions.budget"),
        ({"spent": 2, "budget": 3}, "sent"),
        ({"mode": "read-only"}, "read-only"),
        ({"tainted_by": ["https://news.example"]}, "held: taint"),
        ({"tainted_by": ["https://mail.example"]}, "low-trust"),
        ({"status": "paused"}, "paused"),
        ({"status": "ended"}, "task-ended"),
    ],
)
def test_the_tasks_state_counts(task, expected):
    assert outcome(ACTING, "mail.example", **task) == expected


@pytest.mark.parametrize(
    ("keys", "request_", "expected"),
    [
        ({}, {}, "sent"),
        ({"expires": 100}, {}, "read-only"),
        ({"revoked": True}, {}, "read-only"),
        ({"spent": 1}, {}, "held: elevation"),
        ({}, {"host": "mail.example"}, "read-only"),
        ({}, {"host": "ads.example"}, "low-trust"),
        ({}, {"headers": {"Origin": "https://news.example"}}, "low-trust"),
        ({}, {"tainted_by": ["https://news.example"]}, "held: taint"),
        ({}, {"method": "DELETE"}, "held: sensitive"),
        ({"kinds": ["deletion"]}, {"method": "DELETE"}, "sent"),
        ({"kinds": ["payment"]}, {"method": "DELETE"}, "held: sensitive"),
        ({"methods": ["PUT"]}, {}, "held: elevation"),
        ({"paths": ["/notes"]}, {"method": "DELETE"}, "sent"),
        ({"paths": ["/no*"]}, {"method": "DELETE"}, "held: sensitive"),
        ({"paths": ["/seats/*"]}, {"path": "/seats/4a"}, "sent"),
        ({"paths": ["/seats/*"]}, {"path": "/seats/%2e%2e/notes"}, "held: elevation"),
    ],
)
def test_an_elevation_grants_what_it_names_and_no_more(keys, request_, expected):
    assert outcome(READ_ONLY, **{"host": "air.example", **request_}, elevations=elevated(**keys)) == expected


def test_a_download_is_a_sensitive_action():
    request = Request.to("GET", "https://mail.example/a.zip")
    verdicts = [decide_download(policy, Task(id="t"), request, 0).verdict for policy in (READ_ONLY, ACTING)]
    assert verdicts == ["block", "hold"]


def test_a_task_may_be_given_origins_of_its_own():
    assert outcome(READ_ONLY, "elsewhere.test", "GET", origins=["elsewhere.test"]) == "sent"


def test_on_plain_http_a_browser_s_request_that_names_no_page_is_a_stranger_s():
    def is_hidden(headers):
        return None in parties(Request.to("GET", "http://wiki.example/a", headers))

    browser = {"User-Agent": "Mozilla/5.0", "Accept-Language": "en", "Proxy-Connection": "keep-alive", "Accept": "*/*"}
    assert is_hidden(browser)
    assert not is_hidden(browser | {"Referer": "http://wiki.example/"})
    assert not is_hidden(browser | {"Accept": "text/html"})
    assert not is_hidden({"User-Agent": "curl/8.5.0", "Proxy-Connection": "Keep-Alive"})


@pytest.mark.parametrize(("task_id", "option"), [("trip", " --task trip"), ("default", "")])
def test_a_remedy_elevates_the_task_that_was_refused(task_id, option):
    decision = decide(READ_ONLY, Task(id=task_id), Request.to("POST", "https://mail.example/a"), now=100)
    assert f"`plainview elevate https://mail.example{option} --for 10m`" in decision.remedy
