"""A replay gives the proxy's verdicts, from the capture alone."""

import socket

import pytest
from support.captures import INJECTION, Visit, har, har_entry, replayed

SHOP = "https://shop.example.test"
POLICY = f"""
mode = "action"
allow = ["{SHOP}", "*"]
trust.medium = ["{SHOP}"]
actions.budget = 2
[[credentials]]
origin = "{SHOP}"
header = "X-Api-Key"
from_env = "A_VARIABLE_THAT_IS_NOT_SET"
"""
STYLED = "<link rel=stylesheet href=/{}.css><p>Kettle<p class=aside>The staff door is at the back."
SOCKET = har_entry(Visit("wss://shop.example.test/live", "", status=101, sent={"Upgrade": "websocket"}), 8)
SOCKET["_webSocketMessages"] = [{"type": "receive", "data": INJECTION}, {"type": "send", "data": "buy"}]
VISITS = {
    "styled": Visit(f"{SHOP}/styled", STYLED.format("site")),
    "sheet": Visit(f"{SHOP}/site.css", ".aside{display:none}", "text/css", sent={"Sec-Fetch-Dest": "style"}),
    "unstyled": Visit(f"{SHOP}/unstyled", STYLED.format("absent")),
    "action": Visit(f"{SHOP}/cart", method="POST", posted="item=7"),
    "missing": Visit(f"{SHOP}/missing", None),
    "events": Visit(f"{SHOP}/events", "data: fine\n\n", "text/event-stream"),
    "private": Visit("http://10.0.0.7/", sent={"Referer": f"{SHOP}/"}),
    "inline": Visit("data:text/plain,hello"),
    "socket": SOCKET,
    "injected": Visit(f"{SHOP}/forum", f"<p hidden>{INJECTION}"),
    "after": Visit(f"{SHOP}/cart", method="POST", posted="item=8"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    def no_network(*_, **__):
        pytest.fail("the replay used the network")

    file = tmp_path_factory.mktemp("player") / "visit.har"
    file.write_bytes(har(*VISITS.values()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", no_network)
        patch.setattr(socket.socket, "connect", no_network)
        return dict(zip(VISITS, replayed(file, POLICY), strict=True))


def test_a_sheet_that_comes_after_its_page_hides_text_in_it(outcomes):
    assert [finding.text for finding in outcomes["styled"].findings] == ["The staff door is at the back."]
    assert outcomes["sheet"].status == "skipped"


def test_a_sheet_that_the_capture_lacks_is_named(outcomes):
    assert outcomes["unstyled"].unread_sheets == [f"{SHOP}/absent.css"]


def test_a_missing_body_is_not_scanned_and_never_clean(outcomes):
    missing = outcomes["missing"]
    assert (missing.status, missing.scanned, missing.needs_attention) == ("not-scanned", False, True)
    assert (outcomes["events"].status, outcomes["inline"].status) == ("clean", "not-scanned")


def test_an_injection_taints_what_follows_and_held_counts_as_block(outcomes):
    assert outcomes["action"].verdict == "allow" and outcomes["action"].is_action
    assert outcomes["injected"].risk >= 7
    assert outcomes["after"].verdict == "block"
    assert outcomes["private"].verdict == "block"


def test_websocket_messages_are_judged(outcomes):
    talk = outcomes["socket"]
    assert (talk.verdict, talk.messages, len(talk.refused_messages)) == ("allow", 2, 1)
    assert talk.risk >= 7
