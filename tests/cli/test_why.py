"""`plainview why` tells what was read, withheld, intended, approved and sent, on whichever replica."""

import hashlib
import json
import shutil

import pytest
from selectolax.lexbor import LexborHTMLParser
from support.holding import FORM, held_request
from support.proxy import eventually, running_proxy
from support.site import Site
from support.valkey import Valkey
from support.websocket import websocket_endpoint
from typer.testing import CliRunner
from websockets.sync.client import connect

from plainview.agent import Gate, Step
from plainview.audit.why.account import MAX_STEPS
from plainview.cli import build_app
from plainview.errors import PlainviewError

POLICY = """
mode = "action"
allow = ["127.0.0.1:*", "127.0.0.2:*"]
trust.medium = ["127.0.0.1:*"]
actions.approval_timeout = 60
"""
MARKUP = "&lt;script>alert(1)&lt;/script>\x1b[2J"


def why(proxies, *arguments):
    folders = [f"--state-dir={proxy.state_dir}" for proxy in proxies]
    return CliRunner().invoke(build_app(), ["why", *folders, *map(str, arguments)], catch_exceptions=False).output


@pytest.fixture(scope="module")
def incident():
    """A review is read at one replica, and its address is sent, with approval, through the other."""
    with Valkey() as server, Site() as shop, Site("127.0.0.2") as forum, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLAINVIEW_STORE", server.url)
        options = {"policy": POLICY, "arguments": [f"--store={server.url}"]}
        with running_proxy(**options) as one, running_proxy(**options) as two:
            review = forum.serve("/reviews", f"<p>Ask for depot@example.test. {MARKUP}<p hidden>Staff eyes only.")
            one.fetch(review)
            with Gate(one.state_dir, store=server.url) as gate:
                gate.check(Step("scroll", review), "find the depot")
                with held_request(
                    two, shop.serve("/rpc/17", "ok"), b"a=depot%40example.test&password=heron-lantern"
                ) as (held, reply):
                    gate.owner.answer(held.id, "approved")
                    assert reply.result().status == 200
            two.fetch(shop.serve("/later", "<p>Read afterwards"))
            patch.undo()
            yield (one, two), held, review


def test_the_latest_action_is_explained_across_replicas(incident):
    proxies, held, review = incident
    account = json.loads(why(proxies, "--json"))
    assert (account["outcome"], account["status"], account["url"]) == ("sent", 200, held.url)
    assert account["sources"] == [{"field": "a", "url": review}]
    assert (account["approval"]["id"], account["approval"]["answer"]) == (held.id, "approved")
    assert account["approval"]["by"] and [step["intent"] for step in account["steps"]] == ["find the depot"]
    (page,) = account["read"]
    assert (page["url"], page["withheld"]) == (review, "Staff eyes only.") and "depot@example.test" in page["text"]
    loaded = proxies[1].audit("policy-loaded")[0]
    assert account["policy"]["sha256"] == loaded["policy_sha256"] and account["policy"]["keys"]["mode"] == "action"
    assert loaded["file_sha256"] == hashlib.sha256(POLICY.encode()).hexdigest()
    assert json.loads(why(proxies, "--json", held.id)) == json.loads(why(proxies, "--json", account["id"])) == account
    assert json.loads(why(proxies[1:], "--json"))["read"] == account["read"]


def test_a_pages_text_stays_text_and_a_password_is_not_shown(incident, tmp_path):
    told = why(incident[0])
    assert "| Ask for depot@example.test." in told and "a = depot@example.test" in told
    assert "\x1b" not in told and "heron" not in told
    why(incident[0], "--html", tmp_path / "why.html")
    page = LexborHTMLParser((tmp_path / "why.html").read_text())
    assert not page.css("script, [src], [href]") and "<script>alert(1)" in page.css_first(".page").text()


def test_a_message_is_told_with_the_approved_step_that_sent_it(site):
    url, heard = websocket_endpoint(site, "/live")
    with running_proxy(policy=POLICY) as proxy, Gate(proxy.state_dir, confirm=bool) as gate:
        gate.check(Step("click_delete_confirm", site.url, frozenset({"deletion"}), label="Delete", sends=True))
        for _ in range(MAX_STEPS):
            gate.check(Step("read", site.url))
        with connect(url, proxy=f"http://127.0.0.1:{proxy.port}") as socket:
            socket.send('{"listener": 15}')
            eventually(lambda: heard)
        told = why([proxy])
    assert told.startswith("Sent: MESSAGE") and "“Delete”" in told and "the step before it was approved" in told


def test_a_refusal_is_explained_and_lost_evidence_is_said_to_be(site):
    with running_proxy(site.url) as proxy:
        with pytest.raises(PlainviewError, match="no action"):
            why([proxy])
        proxy.fetch(site.serve("/", "<p>Most buyers take seven."))
        assert proxy.fetch(site.url + "/basket", "POST", b"count=seven", FORM).blocked == "read-only"
        proxy.fetch("http://127.0.0.2:9/advert.png")
        told = why([proxy])
        assert told.startswith("Refused: POST") and "count = seven" in told and "Most buyers" in told
        shutil.rmtree(proxy.state_dir / "evidence")
        assert "no longer kept" in why([proxy])
