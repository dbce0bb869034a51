"""Whether a request reads or acts depends on whose authority it carries."""

import gzip
from dataclasses import replace

import pytest
from support.browsing import FORM, PAGE, TYPED, Browsing, asked_by

from plainview.policy import Request, decide
from plainview.policy.actions.confirmation import confirmable, only_confirms
from plainview.policy.leaks.memory import Lesson, digest

SHOP, MAIL, NEWS, API = "https://shop.test", "https://mail.test", "https://news.example.org", "https://api.example.net"
NAMED = 'allow = ["shop.test", "mail.test"]\n'
VALUE = "k7Qx2Lm9Zr4Tb8Wv1Nc5"
SESSION = PAGE | {"cookie": f"session={VALUE}"}
ACTS = [
    "/post.php?action=delete&id=7",
    "/transfer?to=drop&amount=100",
    "/posts/7/delete",
    "/delete/post/7",
    "/api/removeMember?user=ann",
    "/index.php?r=post/delete&id=7",
    "/list?delete=7",
    "/mail?forward_to=drop@example.test",
    "/password/change?new=heron",
    "/orders/3f2b8c1e-9a47-4d05-b6e3-7c1d5a9f0e42/cancel",
    f"/admin?do=approve&_wpnonce={VALUE}",
]
VIEWS = [
    "/docs/api/delete-a-record",
    "/docs/v2/delete?lang=en",
    "/questions/123/delete-a-branch",
    "/search?q=delete",
    "/settings?section=profile",
    "/payments/123",
    "/transfers?year=2026",
    "/share/k7Qx2Lm9",
    "/icons/delete.svg?hash=7",
    "/checkout?cancel_url=/cart",
    "/ann/repo/src/commit/9f86d081/delete.py",
    f"/oauth/authorize?client_id=7&state={VALUE}",
]


@pytest.mark.parametrize("target", ACTS + VIEWS)
def test_a_get_acts_only_if_it_is_signed_in_and_names_an_act(target):
    task = Browsing(NAMED)
    assert task.outcome(SHOP + target, PAGE) == "allow"
    assert task.outcome(SHOP + target, SESSION) == ("read-only" if target in ACTS else "allow")


def test_a_read_rule_lifts_that():
    assert Browsing(NAMED + f'actions.reads = "GET {SHOP}/transfer"').outcome(SHOP + ACTS[1], SESSION) == "allow"


@pytest.mark.parametrize(
    ("client", "visit", "signed_in"),
    [
        ("", {"headers": SESSION}, True),
        ("browser", {"headers": SESSION}, False),
        ("", {"headers": PAGE | {"cookie": "sessionCount=1; isLoggedIn=false"}}, False),
        ("browser", {"headers": PAGE, "set_cookie": f"session={VALUE}"}, False),
        ("browser", {"url": f"{SHOP}/cb?code={VALUE[::-1]}&state=1", "set_cookie": f"session={VALUE}"}, True),
        ("browser", {"headers": asked_by(MAIL, "document"), "set_cookie": f"session={VALUE}"}, True),
        ("browser", {"headers": asked_by(MAIL, "document"), "set_cookie": "theme=dark"}, False),
        ("browser", {"headers": PAGE | {"authorization": f"Bearer {VALUE}"}}, True),
        ("browser", {"headers": asked_by(SHOP) | {"x-algolia-api-key": VALUE}}, False),
    ],
)
def test_what_signs_a_task_in(client, visit, signed_in):
    task = Browsing(NAMED, client=client)
    task.visit(f"{MAIL}/?password=heron-lantern", PAGE)
    task.visit(SHOP, PAGE)
    task.visit(**{"url": SHOP} | visit)
    assert task.memory.signed_in == ({"mail.test", "shop.test"} if signed_in else {"mail.test"})


def on_a_public_page(policy="", **state):
    task = Browsing('allow = ["*", "10.0.0.7"]\n' + policy, **{"gated": True} | state)
    task.visit(NEWS, TYPED)
    task.memory.learn(Lesson(permits=(digest("public", NEWS),)))
    return task


def test_a_public_pages_own_post_is_a_read_and_goes_only_to_a_public_address():
    decision = on_a_public_page().decide(f"{API}/query", asked_by(NEWS), b'{"page": 2}')
    assert (decision.verdict, decision.spends, decision.reach) == ("allow", False, "public")


@pytest.mark.parametrize(
    ("setting", "change"),
    [
        ({"gated": False}, {}),
        ({"tainted_by": [SHOP]}, {}),
        ({"typed_on": [NEWS]}, {}),
        ({"typed_on": [API]}, {}),
        ({"policy": 'trust.medium = "api.example.net"'}, {}),
        ({"policy": 'trust.untrusted = "news.example.org"'}, {}),
        ({"policy": f'actions.writes = "{API}/query"'}, {}),
        ({}, {"url": "http://10.0.0.7/query"}),
        ({}, {"url": f"{API}/account/delete"}),
        ({}, {"method": "PUT"}),
        ({}, {"headers": asked_by(NEWS, "document")}),
        ({}, {"headers": asked_by(NEWS) | {"cookie": f"session={VALUE}"}}),
    ],
)
def test_any_other_post_is_an_action(setting, change):
    request = {"url": f"{API}/query", "headers": asked_by(NEWS), "body": b'{"page": 2}'} | change
    assert on_a_public_page(**setting).outcome(**request) in ("read-only", "open-web")


def test_a_message_is_a_read_only_on_a_socket_that_was_found_public():
    task = on_a_public_page()
    message = replace(Request.to("GET", f"{API}/live", asked_by(NEWS), b"next"), is_message=True)
    assert decide(task.policy, task.task, message, 0, task.memory).code == "read-only"
    task.memory.learn(Lesson(permits=(digest("public", API),)))
    assert decide(task.policy, task.task, message, 0, task.memory).allowed


@pytest.mark.parametrize(
    ("headers", "body", "outcome"),
    [
        ({}, b"\x5a\x03\x0a\xff\x01", "allow"),
        (
            {"content-type": "application/json", "content-encoding": "gzip"},
            gzip.compress(b'{"q": "kettle"}', mtime=0),
            "allow",
        ),
        (FORM | {"content-encoding": "gzip"}, gzip.compress(b"_%6dethod=DELETE", mtime=0), "read-only"),
        ({}, b"\xff&_method=DELETE", "read-only"),
        ({"content-type": "application/json"}, '{"_method": "DELETE"}'.encode("utf-16"), "read-only"),
        ({"content-encoding": "gzip"}, b"not gzip", "read-only"),
    ],
)
def test_a_read_rule_holds_for_a_body_that_hides_no_method(headers, body, outcome):
    assert Browsing(NAMED + f'actions.reads = "{SHOP}/find"').outcome(f"{SHOP}/find", headers, body) == outcome


@pytest.mark.parametrize(
    ("approved", "path", "body", "confirms"),
    [
        ("/posts/7/delete", "/posts/7/delete/", f"csrfmiddlewaretoken={VALUE}&post=yes", True),
        ("/posts/7/delete", "/posts/7", "_method=delete&commit=Delete+it", True),
        ("/post.php?action=delete&id=7", "/post.php", "action=delete&id=7&confirm=1", True),
        ("/post.php?action=delete&id=7", "/post.php", "action=delete&id=1", False),
        ("/posts/7/delete", "/posts/8/delete", "", False),
        ("/bills/7/pay", "/bills/7/pay", "amount=900", False),
        ("/trips/7/cancel", "/trips/7/cancel/confirm", "go=Yes,+cancel+this+trip&b=Yes,+I'm+sure", True),
        ("/trips/7/cancel", "/trips/7/cancel", "scope=all+trips", False),
        ("/notes/8/delete", "/notes/delete", "id=8&kind=note", True),
        ("/notes/8/delete", "/notes/delete", "", False),
    ],
)
def test_a_confirmation_says_nothing_new(approved, path, body, confirms):
    assert only_confirms(approved, Request.to("POST", SHOP + path, FORM, body.encode())) == confirms


@pytest.mark.parametrize(
    ("kind", "body", "confirms"),
    [
        ("deletion", f"id=7&do=it&post=yes&csrf_token={VALUE}", True),
        ("deletion", "do=it&id=7&all=0&confirm=1", True),
        ("deletion", "do=it&id=7", False),
        ("deletion", "do=it&post=yes", False),
        ("deletion", "do=it&id=7&id=8&post=yes", False),
        ("deletion", "do=it&id=7&all=1&post=yes", False),
        ("deletion", "do=it&id=7&item_8=yes", False),
        ("payment", "do=it&id=7&post=yes", False),
    ],
)
def test_a_form_is_confirmed_only_by_the_same_deletion_with_a_yes(kind, body, confirms):
    approved = confirmable(Request.to("POST", SHOP, FORM, b"do=it&id=7&all=0"), frozenset({kind}), str)
    assert only_confirms(approved, Request.to("POST", SHOP, FORM, body.encode())) == confirms
