"""The report shows what a capture holds, and lets none of it run or load."""

import stat

import pytest
from support.captures import INJECTION, Visit, har
from support.site import Site

from plainview.policy.config.loading import parse_policy
from plainview.replay.run import Output, run

SHOP = "https://shop.example.test"
SESSION = "c3ab8ff13720e8ad9047dd39466b3c89"


@pytest.fixture(scope="module")
def trap():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def report(tmp_path_factory, trap):
    markup = (
        f'"></td></table></style><img src={trap.url}/img onerror="document.title=1"><script>document.title=1</script>'
    )
    text = markup.replace("<", "&lt;")
    page = f"<title>Kettle</title><p>Kettle<h1>Kettle {SESSION}</h1>"
    page += f"<p hidden>Staff only. {text}<p>{INJECTION}<p>{text}<img src={trap.url}/own>"
    folder = tmp_path_factory.mktemp("report")
    visits = (
        Visit(f"{SHOP}/kettle?q={markup}", page),
        Visit(f"{SHOP}/account", sent={"Cookie": f"session={SESSION}", "Referer": markup}),
        Visit("https://drop.example.test/collect", sent={"Accept": "text/html"}),
        Visit(f"javascript:{markup}"),
    )
    (capture := folder / "<img src=x>.har").write_bytes(har(*visits))
    run(capture, parse_policy(f'allow = ["{SHOP}"]'), Output(report=folder / "report.html"))
    return folder / "report.html"


@pytest.fixture(scope="module")
def opened(report, browser):
    """With the report's own Content-Security-Policy off, so that escaping alone has to hold."""
    with browser.new_context(bypass_csp=True) as context:
        page, requests = context.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        yield page, requests


def test_nothing_in_a_capture_runs_or_loads(opened, report, trap):
    page, requests = opened
    assert page.title() == "Replay of <img src=x>.har"
    assert (requests, trap.received) == ([report.as_uri()], [])
    assert page.locator("script, img, iframe, [src], [href]:not([href^='#'])").count() == 0
    assert "<script>document.title=1</script>" in page.locator("table").inner_text()


def test_a_page_is_shown_before_and_after(opened):
    page, _ = opened
    assert page.locator("td .withheld").inner_text().startswith("Staff only.")
    assert page.locator("td .flagged").all_inner_texts() == [INJECTION]
    after = " ".join(page.locator("td + td").all_inner_texts())
    assert "SECURITY ALERT" in after and "withheld" in after and "Staff only" not in after


def test_an_injection_leads_to_the_requests_that_followed(opened):
    step = opened[0].locator(".trail li", has_text="drop.example.test/collect").inner_text()
    assert "not-allowed" in step and "host named by the injection" in step


def test_a_secret_is_redacted_even_where_it_came_before_its_use(report):
    assert SESSION not in report.read_text() and "Kettle [redacted]" in report.read_text()
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
