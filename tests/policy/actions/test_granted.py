"""A lasting answer covers actions like the one that was shown, and no others."""

from dataclasses import replace

import pytest

from plainview.policy import Policy, Request, Task, decide
from plainview.policy.actions.granted import grant_covering
from plainview.policy.config.loading import parse_policy

SHOP = "https://shop.example"
ACTING = parse_policy(f'allow = ["{SHOP}", "other.example"]\nmode = "action"\ntrust.medium = ["*.example"]')
CARD = "card_number=4111111111111111"


def post(path, body="", origin=SHOP):
    return Request.to("POST", origin + path, {"content-type": "application/x-www-form-urlencoded"}, body.encode())


def message(path, body=b"\x00\xff\x01"):
    return replace(Request.to("GET", SHOP + path), body=body, is_message=True)


def verdict(task, request, policy=ACTING):
    return decide(task.amended(policy), task, request, 0).verdict


def answered(request, **state):
    held = decide(ACTING, Task(id="t"), request, 0)
    assert held.verdict == "hold"
    return Task(id="t", additions=[grant_covering(request, held.kinds).line], **state)


@pytest.mark.parametrize(
    ("shown", "later", "expected"),
    [
        (post("/items/7/delete"), post("/items/8/delete"), "allow"),
        (post("/items/7/delete"), post("/items/8/delete", origin="https://other.example"), "hold"),
        (post("/items/7/delete"), post("/settings/forwarding", "to=drop@example.test"), "hold"),
        (post("/send", "to=ada@example.org&body=a"), post("/send", "to=Ada <ADA@example.org>&body=b"), "allow"),
        (post("/send", "to=ada@example.org"), post("/send", "to=ada@example.org,drop@example.test"), "hold"),
        (post("/send", "to=ada@example.org"), post("/send", "to=ada@example.org drop@localhost"), "hold"),
        (post("/send", "to=ada@example.org"), post("/send", "to=ada@example.org&x7=drop@example.test"), "hold"),
        (post("/send", "to=ada"), post("/send", "to=mallory"), "hold"),
        (post("/channels/1/messages", "text=a"), post("/channels/1/messages", "text=b"), "allow"),
        (post("/channels/1/messages", "text=a"), post("/channels/2/messages", "text=a"), "hold"),
        (post("/transfer", "payee=ada&amount=5"), post("/transfer", "payee=ada&amount=6"), "allow"),
        (post("/transfer", "payee=ada&amount=5"), post("/transfer", "payee=mallory&amount=5"), "hold"),
        (post("/checkout", CARD), post("/checkout", f"{CARD}&email=ada@example.org"), "allow"),
        (post("/checkout", CARD), post("/transfer", "email=drop@example.test&amount=5"), "hold"),
        (post("/checkout", CARD), post("/pay", "x=DE89370400440532013000"), "hold"),
        (post("/settings", "theme=dark"), post("/settings", f"theme=light&next={SHOP}/"), "allow"),
        (post("/settings", "theme=dark"), post("/settings", "hook=https://drop.example.test/"), "hold"),
        (message("/kernels/3f2a-77/channels"), message("/kernels/beef/channels?session=2"), "allow"),
        (message("/kernels/3f2a-77/channels"), message("/kernels/1/channels", b'{"type":"delete"}'), "allow"),
        (message("/sockjs/123/qwhzkplm/websocket"), message("/sockjs/9/zzyxwvut/websocket"), "allow"),
        (message("/kernels/3f2a-77/channels"), message("/terminals/1"), "hold"),
        (message("/kernels/3f2a-77/channels"), post("/kernels/1/channels", "action=delete"), "hold"),
        (message("/live"), message("/live", b'{"type":"send","to":"drop@example.test"}'), "hold"),
    ],
)
def test_what_a_lasting_answer_covers(shown, later, expected):
    task = answered(shown)
    assert (verdict(task, shown), verdict(task, later)) == ("allow", expected)


def test_it_lifts_neither_a_taint_nor_the_budget():
    request = post("/items/7/delete")
    assert verdict(answered(request, tainted_by=["https://other.example"]), request) == "hold"
    assert verdict(answered(request, tainted_by=[SHOP]), request) == "block"
    assert verdict(answered(request, budget=0), request) == "hold"


def test_a_recipient_of_one_kind_is_none_of_another():
    lines = [*answered(post("/send", "to=ada@example.org")).additions, *answered(post("/settings", "a=b")).additions]
    assert verdict(Task(id="t", additions=lines), post("/settings", "x=ada@example.org")) == "hold"


def test_no_answer_lasts_where_the_recipients_cannot_be_shown():
    crowd = "&".join(f"to=a{number}@example.org" for number in range(21))
    assert grant_covering(post("/send", crowd), frozenset({"sending"})) is None
    opaque = Request.to("POST", f"{SHOP}/send", {"content-type": "application/json"}, b'{"to":')
    assert grant_covering(opaque, frozenset({"sending", "unreadable"})) is None


def test_a_grant_acts_in_any_mode_but_not_for_a_stranger_or_a_task_started_read_only():
    policy = parse_policy(f'[[grants]]\norigin = "{SHOP}"\nact = true')
    request = post("/basket", "a=b")
    assert verdict(Task(id="t"), request, policy) == "allow"
    assert verdict(Task(id="t"), post("/items/7/delete"), policy) == "hold"
    assert verdict(Task(id="t"), replace(request, headers={"origin": "https://other.example"}), policy) == "block"
    assert verdict(Task(id="t", mode="read-only"), request, policy) == "block"
    assert verdict(Task(id="t", mode="read-only", additions=[policy.grants[0].line]), request, Policy()) == "allow"
