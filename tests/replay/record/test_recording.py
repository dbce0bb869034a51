"""A recording holds the original traffic without its credentials, and replays to the verdicts that were given live."""

import base64
import contextlib
import gzip
import json
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support.captures import INJECTION, replayed
from support.proxy import eventually, fetch
from support.site import Site
from support.tls import make_certificate
from support.websocket import websocket_endpoint
from wsproto import ConnectionType, WSConnection
from wsproto.events import Message, Request

from plainview.errors import PlainviewError
from plainview.replay.capture import Capture
from plainview.replay.record.recording import with_recording
from plainview.tasks.owner import open_owner

SESSION = "c3ab8ff13720e8ad9047dd39466b3c89"
BEARER = "Zk8qT2mXw4Lr9VbN7cYp3HsD"
BROKERED = "Bq5nW8xK2vTz6MhR4jLc9FgS"
PASSWORD = "Tr0ub4dor-and-3"
KEY = "ghp_" + "a1B2c3D4e5" * 4
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
PAGE = f"<link rel=stylesheet href=/site.css><p class=aside>Staff door at the back.<script>var t='{BEARER}'</script>"


@contextlib.contextmanager
def listening(*arguments):
    command = [sys.executable, "-m", "plainview", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield int(json.loads(process.stdout.readline())["url"].rpartition(":")[2])
        finally:
            process.terminate()
            process.communicate()


def talk(port, url, heard):
    client, host = WSConnection(ConnectionType.CLIENT), url.split("/")[2]
    with socket.create_connection(("127.0.0.1", port), 60) as connection:
        connection.sendall(client.send(Request(host, url.replace("ws", "http", 1))))
        client.receive_data(connection.recv(65536))
        next(client.events())
        connection.sendall(client.send(Message(f"hello {SESSION}")))
        eventually(lambda: heard)


def browse(port, shop, other, state):
    def post(path, body):
        fetch(port, shop.serve(path, "<p>Done"), "POST", body, FORM)

    cookie = {"Set-Cookie": f"session={SESSION}; HttpOnly", "Content-Encoding": "gzip", "Content-Type": "text/html"}
    shop.serve("/site.css", ".aside{display:none}")
    fetch(port, shop.serve("/", gzip.compress(PAGE.encode()), cookie))
    fetch(port, shop.serve("/app.js", "var streamed;"), headers={"Sec-Fetch-Dest": "script"})
    signed_in = {"Authorization": f"Bearer {BEARER}", "Cookie": f"session={SESSION}"}
    fetch(port, shop.serve("/me.json", json.dumps({"echo": BROKERED})), headers=signed_in)
    for leak in ("nothing", SESSION, base64.b64encode(f"x{BEARER}".encode()).decode(), KEY):
        fetch(port, f"{other.serve('/pixel', 'ok')}?d={leak}")
    fetch(port, other.url + "/pixel", headers={"Authorization": "Basic " + base64.b64encode(b"ann:k9!z").decode()})
    fetch(port, "http://127.0.0.3:9/refused")
    fetch(port, shop.serve("/setup.exe", b"MZ\0\0", {"Content-Disposition": "attachment"}))
    post("/cart", "item=7")
    post("/login", f"user=ann&password={PASSWORD}")
    post("/login", "user=ann&password=q7!x".replace("!", "%21"))
    talk(port, *websocket_endpoint(shop, "/live"))
    fetch(port, shop.serve("/forum", f"<p hidden>{INJECTION}"))
    post("/cart", "item=8")
    with open_owner(state) as owner:
        owner.start()
    post("/cart", "item=9")


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recording")
    file, state, policy = folder / "visit.flows", folder / "state", folder / "policy.toml"
    (folder / "token").write_text(BROKERED)
    with Site() as shop, Site("127.0.0.2") as other:
        policy.write_text(
            f'mode = "action"\nallow = ["{shop.url}", "{other.url}"]\ntrust.medium = ["{shop.url}"]\n'
            f'actions.approval_timeout = 0.1\n[[credentials]]\norigin = "{shop.url}"\nheader = "X-Api-Key"\n'
            'from_file = "token"'
        )
        with listening("proxy", "--state-dir", state, "--policy", policy, "--record", file) as port:
            browse(port, shop, other, state)
        log = map(json.loads, (state / "audit.jsonl").read_text().splitlines())
        live = [entry for entry in log if entry["event"] == "request"]
        yield SimpleNamespace(file=file, policy=policy, live=live, shop=shop)


def test_a_replay_gives_the_live_verdicts(visit):
    outcomes = sorted(replayed(visit.file, visit.policy.read_text()), key=lambda outcome: outcome.time)
    live = [
        (entry["verdict"], entry.get("code", ""), entry.get("risk", 0), entry.get("withheld", 0))
        for entry in visit.live
    ]
    assert [(outcome.verdict, outcome.code, outcome.risk, outcome.withheld) for outcome in outcomes] == live
    assert {code for _, code, _, _ in live} == {"", "secret-leak", "not-allowed", "not-approved", "low-trust"}
    assert [outcome.live_verdict for outcome in outcomes] == [verdict for verdict, *_ in live]
    assert sum(outcome.messages for outcome in outcomes) == 1


def test_a_recording_is_private_and_has_no_credentials(visit):
    data = visit.file.read_bytes()
    basic, smuggled = (base64.b64encode(text.encode()).decode() for text in ("ann:k9!z", f"x{BEARER}"))
    secrets = (SESSION, BEARER, BROKERED, PASSWORD, KEY, "q7%21x", basic, smuggled[4:-4])
    assert [secret for secret in secrets if secret.encode() in data] == []
    assert stat.S_IMODE(visit.file.stat().st_mode) == 0o600


def test_a_recording_has_the_bodies_as_the_origin_sent_them(visit):
    with Capture(visit.file) as capture:
        page, script = (entry.response.text for entry in list(capture)[:2])
    assert page.startswith(PAGE.partition(BEARER)[0]) and BEARER not in page
    assert script == "var streamed;"


def test_an_existing_file_is_not_overwritten(visit):
    with pytest.raises(PlainviewError, match="exists"):
        with_recording(object(), visit.file)


def test_a_browsers_visit_over_https_replays_and_is_served(tmp_path, browser):
    """The injection is written by a script, so only the guard's report can tell a replay of it."""
    certificate, tls = make_certificate(tmp_path)
    file, state, policy = tmp_path / "visit.flows", tmp_path / "state", tmp_path / "policy.toml"
    script = (
        f"<p id=late></p><script>late.textContent = atob('{base64.b64encode(INJECTION.encode()).decode()}')</script>"
    )

    def read(port):
        proxy = {"server": f"http://127.0.0.1:{port}", "bypass": "<-loopback>"}
        with browser.new_context(proxy=proxy, ignore_https_errors=True) as context:
            page = context.new_page()
            page.goto(url)
            page.wait_for_function("late.textContent.includes('SECURITY ALERT')")
            return page.evaluate(
                "fetch('/cart', {method: 'POST', body: 'a=1'}).then(r => r.headers.get('Plainview-Blocked'))"
            )

    with Site(tls=tls) as site:
        url = site.serve("/", script)
        policy.write_text(f'mode = "action"\nallow = ["{site.url}"]\ntrust.medium = ["{site.url}"]')
        options = ("--state-dir", state, "--policy", policy, "--upstream-ca", certificate, "--record", file)
        with listening("proxy", *options) as port:
            assert read(port) == "low-trust"
    with ThreadPoolExecutor() as thread:  # Playwright has this thread's event loop.
        outcomes = thread.submit(replayed, file, policy.read_text()).result()
    assert [outcome.verdict for outcome in outcomes] == [outcome.live_verdict for outcome in outcomes]
    assert [outcome.code for outcome in outcomes if outcome.url.endswith("/cart")] == ["low-trust"]
    with listening("replay", "--serve", file, "--policy", policy) as port:
        assert read(port) == "low-trust"


def test_a_capture_is_served_to_a_browser_through_the_defences_offline(visit, browser):
    shop, connections = visit.shop, visit.shop.connections
    with listening("replay", "--serve", visit.file, "--policy", visit.policy) as port:
        assert "Staff door" not in fetch(port, shop.url + "/").text
        with browser.new_context(proxy={"server": f"http://127.0.0.1:{port}", "bypass": "<-loopback>"}) as context:
            page = context.new_page()
            assert page.goto(shop.url + "/absent").status == 502
            assert "The capture has no response" in page.inner_text("body")
            page.goto(shop.url + "/forum")
            assert "SECURITY ALERT" in page.inner_text("body") and INJECTION not in page.content()
    assert shop.connections == connections
