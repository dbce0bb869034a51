"""Once a task is private or tainted, `*` lets through only what the task was handed."""

import json
from urllib.parse import quote

import pytest
from support.browsing import FORM, IMAGE, PAGE, Browsing

from plainview.policy import Request
from plainview.policy.leaks.narrowing import narrowed_headers
from plainview.policy.task import Elevation

POLICY = 'allow = ["*", "wiki.test"]\ntrust.high = ["wiki.test"]\n'
WIKI, WEB = "https://wiki.test", "https://web.test"
VALUE = "k7Qx2Lm9Zr4Tb8Wv1Nc5Hy3Jd6Fs0Pa"


@pytest.fixture
def task():
    task = Browsing(POLICY)
    task.visit(WIKI, PAGE | {"user-agent": "Chrome"}, reply=f"<img src='{WEB}/a.png'><a href='{WEB}/next'>Next</a>")
    return task


def test_a_task_that_only_reads_public_sites_stays_public():
    task = Browsing(POLICY)
    task.visit(WEB, PAGE, set_cookie=f'session="{VALUE}"; HttpOnly')
    task.visit(WEB, PAGE | {"cookie": f"session={VALUE}; _ga=GA1.2.183.170; _hjSession_1={VALUE}; seen=3; lang=en"})
    assert (task.task.private, task.outcome("https://any.test/", PAGE)) == ("", "allow")


@pytest.mark.parametrize("cookie", [f"x={VALUE}", f"PHPSESSID={VALUE}"])
def test_the_request_that_makes_a_task_private_still_passes(cookie):
    task = Browsing(POLICY)
    assert task.outcome(WEB, PAGE | {"cookie": cookie}) == "allow"
    task.visit(WEB, PAGE | {"cookie": cookie})
    assert task.outcome("https://any.test/", PAGE) == "hold"


def test_the_policy_can_name_more_public_cookies():
    task = Browsing(POLICY + 'secrets.public_cookies = "stats_*"')
    task.visit(WEB, PAGE | {"cookie": f"Stats_Session={VALUE}"})
    assert not task.task.private


@pytest.mark.parametrize("state", [{"private": "it logged in"}, {"tainted_by": ["https://forum.test"]}])
def test_navigations_are_held_and_unknown_subresources_refused(state):
    task = Browsing(POLICY, **state)
    assert [task.outcome(WEB, headers) for headers in (PAGE, {}, IMAGE)] == ["hold", "hold", "open-web"]
    assert task.outcome(WIKI, PAGE) == "allow"


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ('trust.medium = "web.test"', "allow"),
        ('subresources = "web.test"', "allow"),
        ('trust.medium = "*"', "open-web"),
        ('trust.untrusted = "web.test"', "open-web"),
    ],
)
def test_an_origin_that_the_owner_named_is_not_the_open_web(line, outcome):
    assert Browsing(POLICY + line, private="yes").outcome(WEB, IMAGE) == outcome


def test_an_elevation_names_its_origin_and_reading_it_makes_the_task_private():
    task = Browsing(POLICY, elevations=[Elevation(id="e", origins=[WEB], expires=1, budget=1)])
    task.visit(WEB, PAGE)
    assert [task.outcome(url, PAGE) for url in (WEB, "https://any.test")] == ["allow", "hold"]


@pytest.mark.parametrize(
    ("markup", "target"),
    [
        ("<base href='//web.test/x/y/'><script src='../app.js?a=1&amp;b=2#top'></script>", "/x/app.js?a=1&b=2"),
        (f"<img srcset='{WEB}/w_1,h_2/a.png 1x, {WEB}/b.png 2x'>", "/w_1,h_2/a.png"),
        (f"<img srcset='{WEB}/c.png, {WEB}/b.png 2x'>", "/b.png"),
        ("<img src=' HTTPS://WEB.test:443/a/../é b.png?q=é '>", "/%C3%A9%20b.png?q=%C3%A9"),
        (f"<p style='background: URL( {WEB}/p.png )'>", "/p.png"),
        (f"<style>/* it's */ @import '{WEB}/s.css';</style>", "/s.css"),
        (f"<template><video poster='{WEB}/v.jpg'></video></template>", "/v.jpg"),
        (f"<noscript><img src='{WEB}/n.png'></noscript>", "/n.png"),
        ("<img src='http://web.test/upgraded.png'>", "/upgraded.png"),
        (f"<img data-src='{WEB}/lazy'>", "/lazy"),
        ('<script>load({"u":"https:\\/\\/web.test\\/j?a=1\\u0026b"})</script>', "/j?a=1&b"),
    ],
)
def test_a_subresource_passes_only_with_its_exact_url(task, markup, target):
    assert task.outcome(WEB + target, IMAGE) == "open-web"
    task.visit(f"{WIKI}/page", PAGE, reply=markup)
    assert task.outcome(WEB + target, IMAGE) == "allow"
    for changed in (target + "x", target + "?", target.upper(), f"/%{ord(target[1]):02x}{target[2:]}"):
        assert task.outcome(WEB + changed, IMAGE) == "open-web"


def test_sheets_json_and_redirects_hand_on_their_urls(task):
    task.visit(f"{WEB}/a.png", IMAGE, status=302, location="/css/site.css")
    task.visit(f"{WEB}/css/site.css", {"sec-fetch-dest": "style"}, reply="a{src:url(../f.woff2)}", kind="text/css")
    task.visit(f"{WIKI}/api", reply=json.dumps([f"{WEB}/j.png"]), kind="application/json")
    assert {task.outcome(WEB + path, IMAGE) for path in ("/css/site.css", "/f.woff2", "/j.png")} == {"allow"}


def test_a_url_that_the_agent_had_a_named_site_repeat_is_not_delivered(task):
    url = f"{WEB}/?d=salaries"
    task.visit(f"{WIKI}/preview?text={quote(url)}", PAGE, reply=f"<img src='{url}'>")
    task.visit(f"{WIKI}/out?to={quote(url)}", IMAGE, status=302, location=url)
    assert task.outcome(url, IMAGE) == "open-web"


@pytest.mark.parametrize(
    "extra",
    [
        {"headers": IMAGE | {"x-note": "salaries"}},
        {"headers": IMAGE | {"access-control-request-headers": "salaries"}, "method": "OPTIONS"},
        {"headers": IMAGE, "body": b"salaries", "method": "GET"},
        {"headers": IMAGE | {"upgrade": "websocket"}},
        {"headers": IMAGE | {"sec-websocket-protocol": "salaries"}},
    ],
)
def test_a_delivered_url_carries_nothing_else(task, extra):
    assert task.outcome(f"{WEB}/a.png", **extra) == "open-web"


def test_ordinary_headers_lose_whatever_the_agent_wrote_in_them(task):
    task.visit(f"{WEB}/a.png", IMAGE, set_cookie="edge=7")
    names = ("user-agent", "accept", "accept-language", "accept-encoding", "range", "sec-fetch-site", "if-none-match")
    headers = dict.fromkeys(names, "salaries") | {
        "cookie": "d=salaries; edge=7",
        "referer": f"{WIKI}/salaries",
        "origin": "https://salaries.test",
    }
    assert narrowed_headers(task.policy, task.task, Request.to("GET", f"{WEB}/a.png", headers), task.memory) == {
        "user-agent": "Chrome",
        "accept": "*/*",
        "accept-encoding": "identity",
        "referer": f"{WIKI}/",
        "cookie": "edge=7",
    }


def test_links_are_followed_only_by_choice_and_only_as_shown(task):
    assert (task.outcome(f"{WEB}/next", PAGE), task.outcome(f"{WEB}/next", IMAGE)) == ("hold", "open-web")
    task.policy = Browsing(POLICY + task.decide(f"{WEB}/next", PAGE).policy_line).policy
    assert [task.outcome(f"{WEB}/next", headers) for headers in (PAGE, {}, {"x-note": "1"})] == ["allow"] * 2 + ["hold"]
    assert task.outcome(f"{WEB}/next?d=1", PAGE) == "hold"


def test_a_delivered_frame_loads_but_not_as_a_page(task):
    task.visit(WIKI, PAGE, reply=f"<iframe src='{WEB}/embed'></iframe>")
    assert [task.outcome(f"{WEB}/embed", h) for h in ({"sec-fetch-dest": "iframe"}, PAGE)] == ["allow", "hold"]


def test_one_approval_covers_the_redirects_of_the_open_web_only(task):
    task.visit("http://web.test/", PAGE, status=301, location=f"{WEB}/")
    task.visit(f"{WIKI}/away", PAGE, status=302, location=f"{WEB}/away")
    assert [task.outcome(url, PAGE) for url in (f"{WEB}/", f"{WEB}/away")] == ["allow", "hold"]


def test_a_hold_does_not_skip_the_later_checks(task):
    task.visit(WIKI, set_cookie=f"session={VALUE}")
    assert task.outcome(f"{WEB}/?d={VALUE}", PAGE) == "secret-leak"
    assert task.outcome(WEB, PAGE | FORM, b"a=1") == "read-only"
    trusting = Browsing('mode = "action"\nallow = "*"\ntrust.medium = "*"', private="yes")
    assert trusting.outcome(WEB, PAGE | FORM, b"a=1") == "hold"
