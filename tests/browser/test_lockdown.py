"""What the launched browser can't do, in its default context and in one that a CDP client makes.

Where a probe could pass for no reason, a stock Chromium first shows that it works.
"""

import contextlib
import json
import socket
from pathlib import Path

import pytest
from playwright.sync_api import Error, sync_playwright
from support.proxy import eventually
from support.site import Site

from plainview import start_browser
from plainview.browser import find_chromium, lockdown

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*"
# Without this WebRTC ignores loopback, the only network that these tests use.
WEBRTC_ON_LOOPBACK = "--allow-loopback-in-peer-connection"
STUN = """async port => {
    const connection = new RTCPeerConnection({iceServers: [{urls: `stun:127.0.0.1:${port}`}]});
    connection.createDataChannel("probe");
    await connection.setLocalDescription();
    window.finished = () => connection.iceGatheringState === "complete";
}"""
QUIC = """port => {
    let failed = false;
    new WebTransport(`https://127.0.0.1:${port}/`).ready.catch(() => failed = true);
    window.finished = () => failed;
}"""


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extension")
    scripts = [{"matches": ["<all_urls>"], "js": ["mark.js"], "run_at": "document_start"}]
    manifest = {"manifest_version": 3, "name": "probe", "version": "1", "content_scripts": scripts}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "mark.js").write_text("document.documentElement.id = 'extended'")
    return f"--load-extension={folder}"


@pytest.fixture(scope="module")
def bus(tmp_path_factory):
    """A stand-in for the desktop's session bus, behind which the keyring lives."""
    path = tmp_path_factory.mktemp("bus") / "bus"
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        listener.setblocking(False)
        yield listener


@pytest.fixture(scope="module")
def events():
    return []


@pytest.fixture(scope="module")
def protected(certificate, extension, bus, events):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lockdown, "DRIVABLE", (*lockdown.DRIVABLE, WEBRTC_ON_LOOPBACK, extension))
        patch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={bus.getsockname()}")
        patch.setenv("XDG_CURRENT_DESKTOP", "GNOME")
        patch.setenv("SHOP_TOKEN", "heron")
        # One more page is let through, to ask Chromium itself about sync.
        policy = lockdown.PREFERENCES["policy"]
        patch.setitem(policy, "url_allowlist", [*policy["url_allowlist"], "chrome://sync-internals"])
        options = {"upstream_ca": certificate[0], "block_fonts": True, "headless": True, "on_event": events.append}
        with start_browser(allow=["127.0.0.1:*"], **options) as protected:
            patch.undo()
            yield protected


@pytest.fixture(scope="module")
def attached(playwright, protected):
    return playwright.chromium.connect_over_cdp(protected.cdp_url)


@pytest.fixture(params=["default context", "client's context"])
def page(request, attached):
    own = request.param != "default context"
    with attached.new_page() if own else attached.contexts[0].new_page() as page:
        yield page


@pytest.fixture(scope="module")
def stock(playwright, extension, tmp_path_factory):
    """A page of a Chromium with none of the restrictions."""
    profile = tmp_path_factory.mktemp("stock")
    (profile / "Default").mkdir()
    # Otherwise a certificate error sends it looking for a captive portal.
    (profile / "Default" / "Preferences").write_text('{"alternate_error_pages": {"enabled": false}}')
    with playwright.chromium.launch_persistent_context(
        profile,
        executable_path=find_chromium(),
        args=[LOOPBACK_ONLY, WEBRTC_ON_LOOPBACK, extension],
        ignore_default_args=["--disable-extensions", "--disable-sync"],
    ) as context:
        yield context.pages[0]


def test_a_client_finds_one_blank_tab(attached):
    assert [page.url for page in attached.contexts[0].pages] == ["about:blank"]


def test_https_goes_through_the_proxy_and_only_this_browser_trusts_its_ca(page, stock, protected, certificate):
    with Site(tls=certificate[1]) as site:
        url = site.serve("/", "<p>Opening hours</p><p hidden>The quiet heron counts lanterns.</p>")
        assert page.goto(url).headers["plainview-risk"] == "0"
        assert "Opening hours" in page.content()
        assert "heron" not in page.content()
        through_proxy = {"server": protected.proxy.url, "bypass": "<-loopback>"}
        with stock.context.browser.new_page(proxy=through_proxy) as other, pytest.raises(Error, match="ERR_CERT_AUTH"):
            other.goto(url)


def test_loopback_does_not_skip_the_proxy(page, other_site):
    assert page.goto(other_site.url).status == 403
    assert other_site.connections == 0


def test_a_context_with_a_proxy_of_its_own_has_no_network(attached, protected, site):
    for proxy in ({"server": site.url}, {"server": protected.proxy.url, "bypass": "127.0.0.1"}):
        with attached.new_page(proxy=proxy) as page, pytest.raises(Error, match="net::ERR_"):
            page.goto(site.url)
    assert site.connections == 0


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_pages_cannot_reach_the_cdp_port_though_loopback_is_allowed(page, protected, host):
    assert page.goto(protected.cdp_url.replace("127.0.0.1", host) + "/json/version").status == 403
    assert "webSocketDebuggerUrl" not in page.content()


@pytest.mark.parametrize("url", ["{file}", "view-source:{file}", "{folder}/", "chrome://version"])
def test_local_files_and_settings_do_not_load(page, tmp_path, url):
    file = tmp_path / "diary.txt"
    file.write_text("heron")
    with pytest.raises(Error, match="ERR_BLOCKED_BY_ADMINISTRATOR"):
        page.goto(url.format(file=file.as_uri(), folder=tmp_path.as_uri()))


def test_frames_that_a_page_makes_itself_still_load(page, site):
    script = "made.src = URL.createObjectURL(new Blob(['three'], {type: 'text/html'}))"
    frames = "<iframe srcdoc=one></iframe><iframe src='data:text/html,two'></iframe><iframe id=made></iframe>"
    page.goto(site.serve("/", f"{frames}<script>{script}</script>"))
    texts = [frame.content_frame.locator("body").inner_text() for frame in page.locator("iframe").all()]
    assert texts == ["one", "two", "three"]


def test_a_download_never_reaches_the_client_although_playwright_turns_them_on(page, stock, site, tmp_path):
    def download(page):
        page.goto(site.serve("/", "<a download=notes.txt href='data:text/plain,heron'>Save</a>"))
        with page.expect_download() as started:
            page.click("a")
        started.value.save_as(tmp_path / "notes.txt")

    with pytest.raises(Error):
        download(page)
    assert not (tmp_path / "notes.txt").exists()
    download(stock)
    assert (tmp_path / "notes.txt").read_text() == "heron"


@pytest.mark.parametrize("probe", [STUN, QUIC], ids=["WebRTC", "QUIC"])
def test_no_udp_leaves(page, stock, site, probe):
    @contextlib.contextmanager
    def probing(page):
        with socket.socket(type=socket.SOCK_DGRAM) as listener:
            listener.bind(("127.0.0.1", 0))
            page.goto(site.serve("/", "<p>Call</p>"))
            page.evaluate(probe, listener.getsockname()[1])
            yield listener
            page.goto("about:blank")

    with probing(stock) as listener:
        listener.settimeout(30)
        assert listener.recv(2048)
    with probing(page) as listener:
        page.wait_for_function("finished()")
        with pytest.raises(BlockingIOError):
            listener.recv(2048, socket.MSG_DONTWAIT)


def test_fonts_can_be_blocked(page, stock, site):
    def asks_for_font(page):
        site.received.clear()
        page.goto(site.serve("/", "<style>@font-face {font-family: x; src: url(/x.woff2)}</style>"))
        page.evaluate("document.fonts.load('1em x').then(() => null, () => null)")
        return "/x.woff2" in site.targets

    assert asks_for_font(stock)
    assert not asks_for_font(page)


def test_an_extension_does_not_run_even_if_the_system_adds_one(attached, stock, site):
    url = site.serve("/", "<p>Plain</p>")
    stock.goto(url)
    if stock.get_attribute("html", "id") != "extended":
        pytest.skip("this build loads no extensions from its command line")
    with attached.contexts[0].new_page() as page:
        page.goto(url)
        assert page.get_attribute("html", "id") is None


def test_there_is_no_sync_service(attached, stock):
    stock.goto("chrome://sync-internals")
    with attached.contexts[0].new_page() as page:
        page.goto("chrome://sync-internals")
        stock.get_by_text("Transport State").first.wait_for()
        page.get_by_role("button", name="Dump status").click()
        assert page.get_by_text("Transport State").count() == 0


def test_cookies_are_stored_without_asking_the_keyring(page, site, bus):
    page.goto(site.serve("/", "<p>Welcome</p>", {"Set-Cookie": "seen=1; Max-Age=600"}))
    assert "seen=1" in page.evaluate("document.cookie")
    with pytest.raises(BlockingIOError):
        bus.accept()


def test_the_browser_gets_neither_the_users_home_nor_their_secrets(attached, protected):
    processes = attached.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    status = Path("/proc", str(next(process["id"] for process in processes if process["type"] == "browser")), "stat")
    if not status.exists():
        pytest.skip("needs /proc")
    # Chromium overwrites its own copy with its title, so ask the shell that started it.
    variables = Path("/proc", status.read_text().rpartition(")")[2].split()[1], "environ").read_text().split("\0")
    assert f"HOME={protected.chromium.folder}" in variables
    assert "SHOP_TOKEN=heron" not in variables


def test_chromium_asks_for_nothing_of_its_own(page, site, other_site, events):
    page.goto(site.serve("/", "<form><input name=email><input type=password><textarea>Teh</textarea></form>"))
    page.goto(other_site.url)
    eventually(lambda: any(other_site.url in event.get("url", "") for event in events))
    hosts = {event["url"].split("/")[2].partition(":")[0] for event in events if event["event"] == "request"}
    assert hosts <= {"127.0.0.1", "127.0.0.2", "localhost"}
