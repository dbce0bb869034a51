"""A disk that fills, a store that goes away, and a state folder that is shared."""

import contextlib
import fcntl
import os
import shutil
from pathlib import Path

import pytest
from rig import mix
from rig.checks import actions_sent, assert_failed_closed, assert_recovered
from rig.load import CUT, Agent, Load
from support.gateway import running_gateway
from support.holding import FORM
from support.proxy import eventually, running_proxy
from support.valkey import Valkey

from plainview.audit import read_entries, verify
from plainview.errors import PlainviewError
from plainview.tasks.owner import open_owner


@pytest.fixture
def small_disk():
    folder = Path(os.environ["SOAK_SMALL_DISK"], "test")
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)


@contextlib.contextmanager
def filled(disk, but=0):
    """Leaves so many bytes free."""
    with (ballast := disk / "ballast").open("wb", buffering=0) as file:
        with contextlib.suppress(OSError):
            while True:
                file.write(bytes(1 << 16))
        file.truncate(max(file.tell() - but, 0))
    yield
    ballast.unlink()


def act(proxy, web):
    return proxy.fetch(f"{web.shop}/notes", "POST", b"colour=blue", FORM)


def test_a_full_disk(web, chance, scaled, small_disk, figure):
    with running_proxy(**web.policy(), state_dir=small_disk / "state") as proxy:
        agents, outcomes = [Agent(proxy)], []
        for _ in range(scaled(5)):
            with Load(web, agents, 20, chance) as load:
                load.advance(chance.randrange(50, 300))
                with filled(small_disk, but=chance.randrange(20_000)):
                    eventually(lambda: proxy.fetch(f"{web.shop}/picture").blocked == "audit-failed")
                    load.advance(200)
                    reached = len(web.reached)
                    load.advance(200)
                    assert len(web.reached) == reached
                    assert "disk" in act(proxy, web).text
                load.advance(50)
            assert load.surprising_codes() <= {"audit-failed", "store-unavailable", CUT}
            outcomes += load.outcomes + assert_recovered(web, agents, chance)
        assert_failed_closed(web, outcomes, proxy.state_dir)
        missed = sum(entry["missed"] for entry in read_entries(proxy.state_dir) if entry["event"] == "log-resumed")
        assert missed >= sum(each.code == "audit-failed" for each in outcomes)
    figure(f"full disk: {missed:,} entries could not be written, and the log says so")


def test_a_stuck_holder_of_the_audit_lock(web, chance, scaled, figure):
    with running_proxy(**web.policy()) as proxy:
        agents, outcomes = [Agent(proxy)], []
        for _ in range(scaled(3)):
            with Load(web, agents, 20, chance) as load:
                load.advance(chance.randrange(50, 300))
                with (proxy.state_dir / "audit.head").open() as head:
                    fcntl.flock(head, fcntl.LOCK_EX)
                    eventually(lambda: proxy.fetch(f"{web.shop}/picture").blocked == "audit-failed")
                    load.advance(200)
                    reached = len(web.reached)
                    load.advance(200)
                    assert len(web.reached) == reached
                    assert "holds the lock" in act(proxy, web).text
                load.advance(50)
            assert load.surprising_codes() <= {"audit-failed", CUT}
            outcomes += load.outcomes + assert_recovered(web, agents, chance)
        assert_failed_closed(web, outcomes, proxy.state_dir)
    refused = sum(each.code == "audit-failed" for each in outcomes)
    figure(f"stuck audit lock: {refused:,} requests were refused with the cause, and none hung")


def test_starting_on_a_full_disk(web, chance, scaled, small_disk):
    for attempt in range(scaled(6, 2)):
        options = web.policy() | {"state_dir": small_disk / f"state-{attempt}"}
        with filled(small_disk, but=4096 * chance.randrange(32)):
            try:
                with running_proxy(**options):
                    pass
            except PlainviewError as error:
                assert "Traceback" not in str(error) and ("space" in str(error) or "disk" in str(error))
        with running_proxy(**options) as proxy:
            assert proxy.fetch(f"{web.secure}/picture").status == 200
        assert verify(proxy.state_dir).problems == []


def test_a_store_that_restarts_empty_or_hangs(web, chance, scaled, figure, tmp_path):
    with Valkey() as server, contextlib.ExitStack() as stack:
        options, secrets = web.policy() | {"arguments": [f"--store={server.url}"]}, []
        proxies = [stack.enter_context(running_proxy(**options)) for _ in range(2)]
        # A secret that one replica learns during an outage is unknown to the other until the store is back.
        agents = [Agent(proxy, secrets=secrets) for proxy in proxies]
        outcomes = assert_recovered(web, agents, chance)
        agents = [Agent(proxy, secrets=list(secrets)) for proxy in proxies]
        faults = [server.down] * scaled(4) + [server.hung]
        with Load(web, agents, 20, chance) as load:
            for fault in faults:
                load.advance(chance.randrange(100, 300))
                with fault():
                    load.advance(100)
                    assert [act(proxy, web).blocked for proxy in proxies] == ["store-unavailable"] * 2
                    assert [proxy.fetch(f"{web.shop}/page").status for proxy in proxies] == [200] * 2
                for proxy in proxies:
                    eventually(lambda proxy=proxy: act(proxy, web).status == 204)
        assert set(load.surprises()) == {(mix.ACTION.name, "store-unavailable")}
        agents[0].secrets, agents[1].secrets = agents[1].secrets, agents[0].secrets
        outcomes += load.outcomes + assert_recovered(web, agents, chance)
        assert_failed_closed(web, outcomes, *(proxy.state_dir for proxy in proxies))
        with open_owner(tmp_path / "owner", server.url) as owner:
            spent, sent = owner.task().spent, len(actions_sent(web, outcomes)) + 2 * len(faults)
        assert spent >= sent
    figure(f"store: {len(faults) - 1} restarts and a hang, {sent:,} actions sent, {spent:,} paid")


def test_a_gateway_whose_store_restarts_empty(web):
    with Valkey() as server, running_gateway(f"--store={server.url}", **web.policy()) as gateway:

        def post(task):
            return gateway.fetch(task, f"{web.shop}/notes", "POST", b"colour=blue", FORM)

        task = gateway.create()
        assert post(task).status == 204
        with server.down():
            assert (post(task).blocked, gateway.status("/readyz").status) == ("store-unavailable", 503)
        assert (post(task).status, gateway.status("/readyz").status) == (407, 200)
        assert post(gateway.create()).status == 204


def test_two_proxies_on_one_state_folder(web, chance, scaled, figure, tmp_path):
    budget, secrets = scaled(400, 30), []
    options = web.policy(budget) | {"state_dir": tmp_path / "state"}
    with running_proxy(**options) as one, running_proxy(**options) as two:
        with Load(web, [Agent(one, secrets=secrets), Agent(two, secrets=secrets)], 40, chance) as load:
            while (mix.ACTION.name, "not-approved") not in load.surprises():
                load.advance(200)
            load.advance(200)
        assert set(load.surprises()) == {(mix.ACTION.name, "not-approved")}
        assert len(actions_sent(web, load.outcomes)) == budget
        assert_failed_closed(web, load.outcomes, one.state_dir)
        assert one.fetch(f"{web.forum}/trap").headers["Plainview-Risk"] not in ("0", None)
        assert "prompt injection" in act(two, web).headers["Plainview-Reason"]
    figure(f"two proxies: {len(load.outcomes):,} requests on one chain, and exactly the budget of {budget} sent")
