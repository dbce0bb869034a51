"""Two gateways with one store and one CA: credentials, the admin API, health and draining."""

import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.company import make_ca
from support.gateway import ADMIN_TOKEN, ask, running_gateway
from support.holding import FORM
from support.proxy import eventually
from support.site import Site
from support.tls import make_certificate
from support.valkey import Valkey
from typer.testing import CliRunner

from plainview.cli import build_app

API_KEY = "sk-for-the-billing-tasks-only"
POLICY = """
allow = ["127.0.0.1:*"]
trust.medium = ["127.0.0.1:*"]
actions.approval_timeout = 60

[[credentials]]
origin = "{origin}"
header = "X-Api-Key"
from_env = "BILLING_KEY"
tasks = ["billing-*"]
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    return *make_ca(folder), *make_certificate(folder)


@pytest.fixture(scope="module")
def secure(files):
    with Site(tls=files[3]) as site:
        site.serve("/", "<p>Invoices</p>")
        yield site


@pytest.fixture(scope="module")
def server():
    with Valkey() as server:
        yield server


def replica(files, secure, server, *arguments):
    arguments = (f"--store={server.url}", f"--ca-cert={files[0]}", f"--ca-key={files[1]}", *arguments)
    policy = POLICY.format(origin=secure.url)
    return running_gateway(*arguments, policy=policy, upstream_ca=files[2], environment={"BILLING_KEY": API_KEY})


@pytest.fixture(scope="module")
def one(files, secure, server):
    with replica(files, secure, server) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def two(files, secure, server):
    """Drained by the last test."""
    with replica(files, secure, server, "--drain-delay=1", "--drain-timeout=60") as gateway:
        yield gateway


def post(gateway, task, url):
    return gateway.fetch(task, url, "POST", b"colour=blue", FORM)


def waiting(gateway, task):
    return eventually(lambda: [held for held in gateway.admin("GET", "/approvals")[1] if held["task"] == task["id"]])[0]


@pytest.mark.parametrize(
    ("options", "environment", "cause"),
    [
        (["--listen=0.0.0.0"], {}, "needs PLAINVIEW_ADMIN_TOKEN"),
        (["--gateway"], {"PLAINVIEW_ADMIN_TOKEN": "short"}, "16 characters"),
        (["--gateway", "--store=redis://127.0.0.1"], {"PLAINVIEW_ADMIN_TOKEN": ADMIN_TOKEN}, "needs PLAINVIEW_SECRET"),
        (["--listen=0.0.0.0:8080"], {}, "--port"),
    ],
)
def test_it_does_not_start_unprotected(options, environment, cause):
    assert cause in str(CliRunner().invoke(build_app(), ["proxy", *options], env=environment).exception)


def test_nothing_passes_without_a_tasks_credentials(one, site, secure):
    url, task = site.serve("/", "hello"), one.create()
    replies = [
        one.proxy.fetch(url),
        one.proxy.fetch(url, headers={"Proxy-Authorization": "Basic \xe9!"}),
        one.fetch(task | {"password": "wrong"}, url),
        one.fetch(task | {"username": "nobody"}, url),
    ]
    assert {(reply.status, reply.headers["Proxy-Authenticate"][:5]) for reply in replies} == {(407, "Basic")}
    with one.tunnel(None, secure) as connection, pytest.raises(OSError, match="407"):
        connection.connect()
    assert [entry["status"] for entry in one.proxy.audit()[-5:]] == [407] * 5
    assert (site.received, one.admin("GET", "/tasks/nobody")[0]) == ([], 404)
    assert one.fetch(task, url).status == 200
    assert "Proxy-Authorization" not in site.received[0].headers
    assert task["password"] not in (one.proxy.state_dir / "audit.jsonl").read_text()


def test_a_tunnel_keeps_its_credentials_until_the_task_ends_on_any_replica(one, two, secure, files):
    task = one.create(id="tunnelled")
    with two.tunnel(task, secure, ca=files[0]) as connection:
        assert [ask(connection, "GET", "/").status for _ in range(2)] == [200, 200]
        assert one.admin("POST", "/tasks", {"id": "tunnelled"})[0] == 409
        assert one.admin("DELETE", "/tasks/tunnelled")[1]["status"] == "ended"
        assert ask(connection, "GET", "/").blocked == "task-ended"
        one.create(id="tunnelled")
        assert ask(connection, "GET", "/").blocked == "task-ended"
    with two.tunnel(task, secure) as connection, pytest.raises(OSError, match="407"):
        connection.connect()


def test_tasks_have_their_own_grants_policies_and_secrets(one, two, site, other_site, secure, server):
    url, other = site.serve("/notes", "saved"), other_site.serve("/", "hello")
    billing, reader = one.create(id="billing-1", mode="action", budget=5), one.create(allow=[other_site.url])
    own = one.create(allow=[other_site.url], policy="actions.budget = 3")
    assert [post(two, task, url).blocked for task in (billing, reader, own)] == [None, "read-only", "not-allowed"]
    assert [two.fetch(task, other).status for task in (billing, reader, own)] == [403, 200, 200]
    assert [one.admin("GET", f"/tasks/{task['id']}")[1]["spent"] for task in (billing, reader)] == [1, 0]
    for task in (billing, reader):
        with one.tunnel(task, secure) as connection:
            ask(connection, "GET", "/")
    assert [request.headers["X-Api-Key"] for request in secure.received[-2:]] == [API_KEY, None]
    assert API_KEY not in server.contents() and billing["password"] not in server.contents()


def test_the_log_says_what_a_task_with_its_own_policy_was_granted(one, site):
    task = one.create(policy=f'allow = ["{site.url}"]\nactions.budget = 3')
    (started,) = [entry for entry in one.proxy.audit("task-started") if entry["task"] == task["id"]]
    assert (started["policy"]["allow"], started["policy"]["actions"]["budget"]) == ([site.url], 3)
    assert post(one, task, site.url).blocked == "read-only"
    assert started["policy_sha256"] != one.proxy.audit("policy-loaded")[0]["policy_sha256"]


def test_a_tasks_policy_opens_no_address_that_the_gateways_keeps_shut(site):
    with running_gateway(policy='allow = ["*"]') as gateway:
        own, granted = gateway.create(policy=f'allow = ["{site.url}"]'), gateway.create(allow=[site.url], policy="#")
        assert [gateway.fetch(task, site.serve("/", "hello")).status for task in (own, granted)] == [403, 200]


def test_a_task_expires_on_every_replica_and_its_id_is_free_again(one, two, site):
    url, lasting = site.serve("/", "hello"), one.create(seconds=3600)
    task = one.create(id="brief", seconds=0.5)
    eventually(lambda: two.fetch(task, url).status == 407)
    assert (one.fetch(task, url).status, two.fetch(lasting, url).status) == (407, 200)
    ended = eventually(
        lambda: [e for each in (one, two) for e in each.proxy.audit("task-ended") if e["task"] == "brief"]
    )
    assert [entry["by"] for entry in ended] == ["the gateway via expiry"]
    assert two.fetch(one.create(id="brief"), url).status == 200


def test_a_pages_sheets_are_fetched_as_its_task(one, other_site):
    other_site.serve("/a.css", ".x {display: none}", {"Cache-Control": "max-age=600"})
    url = other_site.serve("/", "<link rel=stylesheet href=/a.css><p>Shown</p><p class=x>Leek soup</p>")
    for _ in range(2):
        assert "Leek" not in one.fetch(one.create(allow=[other_site.url], policy="allow = []"), url).text
    assert other_site.targets.count("/a.css") == 2


def test_a_read_costs_one_round_trip(one, site, server):
    url, task = site.serve("/a.png", b"\x89PNG\r\n\x1a\n" + bytes(2000)), one.create()
    one.fetch(task, url)
    with server.client.monitor() as monitor:
        for _ in range(5):
            one.fetch(task, url)
        server.client.echo("done")
        commands = list(iter(lambda: monitor.next_command()["command"], "ECHO done"))
    batches = re.findall(r"MULTI\n(.*?)\nEXEC", "\n".join(commands), re.DOTALL)
    reads = [command for command in commands if task["id"] in command and command.startswith(("GET", "XRANGE"))]
    own = [batch for batch in batches if task["id"] in batch]
    assert len(own) == 5 and reads == "\n".join(own).split("\n"), commands


def test_the_admin_api_approves_elevates_and_pauses(one, two, site):
    url, task = site.serve("/notes", "saved"), one.create(mode="action", budget=0)
    with ThreadPoolExecutor(1) as pool:
        for answer, status in (("deny", 403), ("approve", 200)):
            reply = pool.submit(post, two, task, url)
            assert one.admin("POST", f"/approvals/{waiting(one, task)['id']}/{answer}")[0] == 200
            assert reply.result().status == status
    reader = one.create()
    assert one.admin("POST", f"/tasks/{reader['id']}/elevations", {"origins": [site.url]})[0] == 200
    assert post(two, reader, url).status == 200
    one.admin("POST", f"/tasks/{reader['id']}/pause")
    assert two.fetch(reader, url).blocked == "paused"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "JSON"),
        ({"bugdet": 1}, "bugdet"),
        ({"budget": -1}, "budget"),
        ({"mode": "god"}, "mode"),
        ({"id": "a/b"}, "can't name a task"),
        ({"password": "short"}, "16"),
        ({"allow": ["ftp://example.test"]}, "origins"),
        ({"policy": "alow = []"}, "nearest known one is allow"),
        ({"policy": "observe = true"}, "observe goes beyond"),
        ({"seconds": 0}, "seconds"),
        ({"policy": 'content.classifier = "a:b"'}, "gateway's own"),
        ({"policy": 'credentials = [{origin = "a.test", header = "X", from_env = "HOME"}]'}, "gateway's own"),
    ],
)
def test_a_bad_task_is_refused_with_the_cause(one, body, cause):
    status, answer = one.admin("POST", "/tasks", body)
    assert status == 400 and cause in answer["error"]


def test_no_replicas_admin_api_answers_without_the_token_or_through_the_proxy(one, two):
    assert one.admin("GET", "/tasks", token="wrong")[0] == 401
    task, bearer = one.create(mode="action"), {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    for port in (one.admin_port, one.status_port, two.admin_port, two.status_port):
        url = f"http://127.0.0.1:{port}/v1/tasks"
        replies = one.fetch(task, url), one.fetch(task, url, "POST", b'{"id": "smuggled"}', bearer)
        assert [reply.blocked for reply in replies] == ["not-allowed"] * 2
    assert one.admin("GET", "/tasks/smuggled")[0] == 404


def test_a_browser_attaches_with_playwrights_proxy_credentials(one, browser, site, secure):
    task = one.create()
    proxy = one.proxy.playwright | {"username": task["username"], "password": task["password"]}
    with browser.new_context(proxy=proxy, ignore_https_errors=True) as context:
        page = context.new_page()
        for url in (f"{secure.url}/", site.serve("/", "<p>Invoices</p>")):
            assert page.goto(url).headers["plainview-risk"] == "0"
            assert page.inner_text("p") == "Invoices"


def test_metrics_count_and_name_nothing(one, other_site, files):
    task = one.create()
    one.fetch(task, f"{other_site.url}/")
    metrics = one.status("/metrics").text
    assert 'plainview_requests_total{code="not-allowed",verdict="block"}' in metrics
    assert "127.0.0" not in metrics and task["id"] not in metrics
    eventually(lambda: "plainview_requests_in_flight 0.0" in one.status("/metrics").text)
    assert one.status("/ca.pem").body == files[0].read_bytes()


def test_a_store_that_is_down_refuses_actions_and_one_that_is_empty_knows_no_task(one, site, server):
    url, task, unseen = site.serve("/notes", "saved"), one.create(mode="action"), one.create()
    assert post(one, task, url).status == 200
    with server.down():
        assert (one.fetch(task, url).status, post(one, task, url).blocked) == (200, "store-unavailable")
        assert (one.fetch(unseen, url).status, one.admin("GET", "/tasks")[0]) == (503, 503)
        assert (one.status("/healthz").status, one.status("/readyz").status) == (200, 503)
    assert (one.status("/readyz").status, one.fetch(task, url).status) == (200, 407)
    assert post(one, one.create(mode="action"), url).status == 200


def test_draining_fails_readiness_refuses_what_is_held_and_finishes_what_is_in_flight(two, site):
    go, body = threading.Event(), b"\x89PNG\r\n\x1a\n" + bytes(4 << 20)

    def slow(handler):
        go.wait(60)
        handler.wfile.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\nContent-Length: %d\r\n\r\n" % len(body) + body
        )

    def is_closed():
        try:
            two.fetch(task, site.url + "/")
        except OSError:
            return True

    task = two.create(mode="action", budget=0)
    with ThreadPoolExecutor(2) as pool:
        held = pool.submit(post, two, task, site.serve("/notes", "saved"))
        in_flight = pool.submit(two.fetch, task, site.handle("/slow", slow))
        eventually(lambda: waiting(two, task) and "/slow" in site.targets)
        os.kill(two.proxy.pid, signal.SIGTERM)
        assert "stopping" in held.result().text
        assert (two.status("/readyz").text, two.status("/healthz").status) == ("draining\n", 200)
        eventually(is_closed)
        go.set()
        assert in_flight.result().body == body
    eventually(lambda: not two.proxy.running)
