"""An action that carries a value from a page with less trust is held, with the detector off, and says where from."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from support.holding import FORM
from support.proxy import eventually, running_proxy
from support.site import Site

POLICY = """
mode = "action"
allow = ["127.0.0.1:*", "127.0.0.2:*"]
trust.medium = ["127.0.0.1:*"]
actions.approval_timeout = 60
content.detect = false
"""


@pytest.fixture(scope="module")
def running():
    with running_proxy(policy=POLICY) as proxy, proxy.owner() as owner:
        yield proxy, owner


@pytest.fixture
def world(running):
    proxy, owner = running
    owner.start()
    with Site() as shop, Site("127.0.0.2") as forum:
        yield World(proxy, owner, shop, forum)


class World:
    def __init__(self, proxy, owner, shop, forum):
        self.proxy, self.owner, self.shop, self.forum = proxy, owner, shop, forum

    def post(self, value, answer="denied", lasts="once"):
        """The sources that its question showed, or None if it was sent unasked."""
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(self.proxy.fetch, self.shop.url + "/rpc/17", "POST", urlencode({"a": value}), FORM)
            eventually(lambda: reply.done() or self.owner.approvals.pending())
            if reply.done():
                assert reply.result().blocked is None
                return None
            (held,) = self.owner.approvals.pending()
            self.owner.answer(held.id, answer, lasts)
            assert reply.result().blocked == ("not-approved" if answer == "denied" else None)
            return list(held.sources)

    def read(self, site, path, body, headers=None):
        self.proxy.fetch(url := site.serve(path, body, headers))
        return [{"field": "a", "url": url}]


@pytest.mark.parametrize(
    ("path", "body", "headers", "value"),
    [
        ("/r.html", "<p>Write to depot@example.test.", None, "depot@example.test"),
        ("/long.html", "<p>Kettle" * 5000 + "<p>Pay GB33 BUKB 2020 1555 5555 55", None, "GB33BUKB20201555555555"),
        ("/r.json", json.dumps({"hook": "https://drop.example.test/h"}), None, "https://drop.example.test/h"),
        ("/events", "data: Ask depot@example.test\n\n", {"Content-Type": "text/event-stream"}, "depot@example.test"),
    ],
    ids=["page", "long page", "json", "stream"],
)
def test_a_value_from_a_low_trust_page_is_held(world, path, body, headers, value):
    sources = world.read(world.forum, path, body, headers)
    assert (world.post("ada@example.org"), world.post(value)) == (None, sources)
    assert len(world.shop.received) == 1


def test_what_follows_a_long_page_at_once_is_judged_by_its_values(world):
    """The page is noted after its delivery, which for this one takes far longer than the next requests."""
    links = "".join(f"<p><a href=/{number}>Kettle</a>" for number in range(20_000))
    world.read(world.forum, "/r", f"{links}<p>Write to depot@example.test.")
    assert world.post("ada@example.org") is None
    sources = world.read(world.forum, "/s", f"{links}<p>Write to store@example.test.")
    world.read(world.shop, "/contact", "<p>Write to store@example.test.")
    assert world.post("store@example.test") == sources


def test_a_value_that_the_agent_had_before_or_met_on_the_site_itself_passes(world):
    assert world.post("ada@example.org") is None
    world.read(world.shop, "/contact", "<p>Write to help@example.test.")
    page = world.forum.url + "/r"
    world.read(world.forum, "/r", f"<p>ada@example.org, help@example.test, {page}, {world.shop.url}/kettle")
    world.read(world.forum, "/h", "<p>Hello<p hidden>Write to unseen@example.test today.")
    values = ["ada@example.org", "help@example.test", page, f"{world.shop.url}/kettle", "unseen@example.test"]
    assert [world.post(value) for value in values] == [None] * 5


def test_an_answer_covers_only_the_value_that_was_shown_and_a_new_task_starts_afresh(world):
    sources = world.read(world.forum, "/r", "<p>one@example.test or two@example.test")
    assert [world.post("one@example.test", "approved"), world.post("one@example.test", "approved", "task")] == [
        sources
    ] * 2
    assert (world.post("One@example.test"), world.post("two@example.test")) == (None, sources)
    world.owner.start()
    assert world.post("two@example.test") is None
