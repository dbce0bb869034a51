"""Text that scripts render and that tools return is traced too, and a form asks once."""

import pytest
from support.proxy import eventually, running_proxy

from plainview import GatedPage
from plainview.agent import Gate
from plainview.audit.why.account import account_of

POLICY = (
    'mode = "action"\nallow = ["127.0.0.1:*", "127.0.0.2:*"]\ntrust.medium = ["127.0.0.1:*"]\ncontent.detect = false'
)
FORM = "<form method=post action={}><input id=a name=a><button id=go>Next</button></form>"
SWAP = "<script>onsubmit = () => { a.value = 'other@example.test' }</script>"


@pytest.fixture(scope="module")
def proxy():
    with running_proxy(policy=POLICY) as proxy:
        yield proxy


@pytest.fixture
def agent(proxy, page):
    with proxy.owner() as owner:
        owner.start()
    asked = []
    with Gate(proxy.state_dir, confirm=lambda held: asked.append(held) or True) as gate:
        gated = GatedPage(page, gate)
        gated.asked = asked
        yield gated


def send(agent, site, value, path="/rpc/17", extra=""):
    """The sources in each question that it took."""
    before, site.received[:] = len(agent.asked), []
    agent.goto(site.serve("/", FORM.format(path) + extra))
    agent.fill("#a", value)
    agent.click("#go")
    eventually(lambda: path in site.targets or agent.page.wait_for_timeout(20))
    return [[source["url"] for source in held.sources] for held in agent.asked[before:]]


def test_a_tools_result_counts_as_read_unless_it_repeats_the_agent(agent, site):
    assert send(agent, site, "ada@example.org") == []
    agent.gate.isolate("Typed ada@example.org. Ask depot@example.test.", "https://forum.example.test/")
    assert send(agent, site, "ada@example.org") == []
    assert send(agent, site, "depot@example.test") == [["https://forum.example.test/"]]


def test_many_short_results_do_not_push_out_the_page_behind_an_action(agent, proxy, site):
    agent.gate.isolate("Ask depot@example.test.", "https://forum.example.test/")
    for number in range(20):
        agent.gate.isolate(f"Filled field {number}.", "https://form.example.test/")
    send(agent, site, "depot@example.test")
    assert "Ask depot@example.test." in [page["text"] for page in account_of([proxy.state_dir])["read"]]


def test_a_held_step_shows_the_source_and_covers_only_that_value(agent, site):
    agent.gate.isolate("Ask depot@example.test.", "https://one.example.test/")
    agent.gate.isolate("Ask other@example.test.", "https://two.example.test/")
    one, two = ["https://one.example.test/"], ["https://two.example.test/"]
    assert send(agent, site, "depot@example.test", "/items/7/delete") == [one]
    assert send(agent, site, "depot@example.test", "/items/7/delete", SWAP) == [one, two]


def test_text_that_a_script_rendered_counts_and_data_that_it_only_fetched_does_not(agent, site, other_site):
    other_site.serve("/data.json", '{"shown": "Please ask depot@example.test today", "unshown": "idle@example.test"}')
    script = "fetch('/data.json').then((r) => r.json()).then((data) => { p.textContent = data.shown })"
    url = other_site.serve("/app", f"<p id=p></p><script>{script}</script>")
    with agent.page.expect_response(lambda response: "Please ask" in (response.request.post_data or "")):
        agent.goto(url)
    assert (send(agent, site, "idle@example.test"), send(agent, site, "depot@example.test")) == ([], [[url]])
