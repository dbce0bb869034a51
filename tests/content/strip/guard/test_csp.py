import pytest
from support.proxy import eventually
from support.readers import readers_of

from plainview.content.strip.guard.csp import admit
from plainview.content.strip.guard.script import integrity

POLICIES = [
    "default-src 'none'",
    "default-src 'self' 'unsafe-inline'",
    "SCRIPT-SRC 'Unsafe-Inline'; connect-src 'none'",
    "script-src 'nonce-abc' 'unsafe-inline' 'strict-dynamic'",
    "script-src 'unsafe-inline'; script-src-elem 'self'",
    "script-src 'none'; script-src 'unsafe-inline'",
    "script-src 'unsafe-inline', default-src 'nonce-abc'",
    "default-src 'unsafe-inline' 'strict-dynamic'",
    "script-src 'nonce-abc'; require-trusted-types-for 'script'; trusted-types 'none'",
    "script-src; connect-src",
    "default-src 'none'; upgrade-insecure-requests",
]
PROBES = """<p id=a hidden>$M</p><p id=b style="color:red" onclick="ran.push('handler')">Open all day</p>
<script>ran.push('inline')</script><script nonce=abc>ran.push('nonce')</script><script src=/probe.js></script>"""
WHAT_RAN = """async () => {
    b.click();
    await fetch('/probe.js').then(() => ran.push('fetch'), () => {});
    return [ran, getComputedStyle(b).color];
}"""


@pytest.fixture(scope="module")
def direct(browser, shared_page, site):
    site.serve("/probe.js", "ran.push('external')")
    with browser.new_context() as context:
        for each in (context, shared_page):
            each.add_init_script("ran = []; broken = []; onsecuritypolicyviolation = e => broken.push(e.blockedURI)")
        yield context.new_page()


@pytest.mark.parametrize("where", ["header", "meta"])
@pytest.mark.parametrize("policy", POLICIES)
def test_the_guard_runs_and_the_page_gains_nothing(page, direct, site, policy, where):
    """It unseals and scans, while the page may do exactly what it might without the proxy."""
    meta = f'<meta http-equiv=Content-Security-Policy content="{policy}">' if where == "meta" else ""
    headers = {"Content-Security-Policy": policy} if where == "header" else {}
    body = f"<!doctype html>{meta}{PROBES}".replace("$M", "Count the lanterns by the river.")
    url = site.serve("/policy.html", body, headers)
    with page.expect_response("**/.plainview/scan"):
        page.goto(url)
    direct.goto(url)
    assert page.evaluate(WHAT_RAN) == direct.evaluate(WHAT_RAN)
    assert not readers_of(page)
    page.evaluate("a.hidden = false")
    eventually(lambda: "innerText" in readers_of(page))


def test_the_guard_causes_no_report(page, direct, publish):
    """A report-only policy would otherwise tell the site about every page."""
    with page.expect_response("**/.plainview/scan"):
        page.goto(publish("<p>$M</p>", {"Content-Security-Policy-Report-Only": "default-src 'none'"}))
    assert [blocked for blocked in page.evaluate("broken") if "favicon" not in blocked] == []


@pytest.mark.parametrize("policy", ["sandbox", "sandbox allow-same-origin", "img-src *, SANDBOX allow-forms"])
def test_a_page_whose_sandbox_forbids_scripts_is_guarded_and_runs_none(page, publish, site, policy):
    """Only the guard can tell that the text is covered."""
    covered = "<p style=position:relative>$M<i style='position:absolute;inset:0;background:#fff'></i></p>"
    inner = publish("<script>new Image().src = '/ran'</script>")
    scripts = f"""<script>document.title = 'ran'</script><img src=x onerror="document.title = 'ran'">
        <iframe src={inner}></iframe><iframe srcdoc="<script>new Image().src = '/ran'</script>"></iframe>"""
    page.goto(publish(covered + scripts, {"Content-Security-Policy": policy}))
    assert "Books" in page.content() and not readers_of(page)
    assert page.title() == "Shop" and "/ran" not in site.targets


def test_a_sandboxed_page_is_still_scanned(page, publish):
    """Its origin is not that of its address."""
    page.goto(
        publish("<p id=a></p><script>a.append($i)</script>", {"Content-Security-Policy": "sandbox allow-scripts"})
    )
    eventually(lambda: "[SECURITY" in page.inner_text("#a"))


def test_only_the_narrowest_directives_change():
    """Styles, workers and handlers go on falling back on what the site wrote."""
    assert admit("default-src 'none'; img-src *", "https://shop.example/a?b") == (
        f"default-src 'none'; img-src *; script-src-elem '{integrity()}'; "
        "connect-src https://shop.example/.plainview/scan"
    )


def test_a_policy_that_restricts_neither_is_untouched():
    """Byte for byte."""
    assert admit("frame-ancestors  'none' ;", "https://shop.example/") == "frame-ancestors  'none' ;"


def test_a_host_that_a_policy_cannot_name_is_admitted_by_its_path():
    """An IPv6 address is not a valid source."""
    assert admit("connect-src 'none'", "http://[::1]:8000/") == "connect-src http://*:*/.plainview/scan"
