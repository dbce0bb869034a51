"""Killing the proxy or its workers loses no entry, refills no budget and lets nothing through."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from rig import mix
from rig.checks import actions_sent, assert_failed_closed, assert_recovered
from rig.gauges import is_running, workers_of
from rig.load import CUT, Agent, Load
from support.holding import FORM
from support.proxy import eventually, running_proxy
from support.valkey import Valkey

from plainview.audit import verify
from plainview.tasks.owner import open_owner

BUDGET = 10**6
# Half of all requests are actions, so that most kills meet one.
MOSTLY_ACTIONS = (*(replace(kind, weight=kind.weight / 10) for kind in mix.READS[:-1]), mix.LOGIN, mix.LEAK, mix.ACTION)


@pytest.fixture(params=["embedded", "shared"])
def store(request, monkeypatch):
    if request.param == "embedded":
        yield None
        return
    monkeypatch.setenv("PLAINVIEW_SECRET", "a secret that outlasts each of the proxies")
    with Valkey() as server:
        yield server.url


def test_kill_9_at_random_moments(web, chance, scaled, figure, store, tmp_path):
    folder, outcomes, secrets, rounds = tmp_path / "state", [], [], scaled(12, 2)
    options = web.policy(BUDGET) | {"state_dir": folder, "arguments": [f"--store={store}"] if store else []}
    for _ in range(rounds):
        with running_proxy(**options) as proxy:
            assert verify(folder).problems == []
            with Load(web, [Agent(proxy, MOSTLY_ACTIONS, secrets=secrets)], 20, chance) as load:
                load.advance(chance.randrange(30, 400))
                time.sleep(chance.random() / 50)
                workers = workers_of(proxy.pid)
                os.kill(proxy.pid, signal.SIGKILL)
        eventually(lambda workers=workers: not any(map(is_running, workers)))
        assert load.surprising_codes() <= {CUT}
        outcomes += load.outcomes
        assert_failed_closed(web, outcomes, folder)
        with open_owner(folder, store) as owner:
            spent = owner.task().spent
        assert spent >= len(actions_sent(web, outcomes))
    sent = len(actions_sent(web, outcomes))
    with running_proxy(**options | web.policy(spent + 5)) as proxy:
        replies = [proxy.fetch(f"{web.shop}/notes", "POST", b"colour=blue", FORM) for _ in range(6)]
    assert [reply.blocked for reply in replies] == [None] * 5 + ["not-approved"]
    figure(f"kill -9, {'shared' if store else 'embedded'} store: {rounds} kills, {sent:,} actions sent, {spent:,} paid")


def test_kill_9_while_the_state_folder_is_being_made(web, chance, scaled, tmp_path):
    for attempt in range(scaled(8, 2)):
        folder, files = tmp_path / f"state-{attempt}", chance.randrange(1, 18)
        command = [sys.executable, "-m", "plainview", "proxy", "--port=0", f"--state-dir={folder}"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
            while len(list(folder.rglob("*"))) < files and not (folder / "ca.pem").exists():
                assert first.poll() is None
                time.sleep(0.001)
            first.kill()
        with running_proxy(**web.policy(), state_dir=folder) as proxy:
            assert proxy.fetch(f"{web.secure}/picture").status == 200
        assert verify(folder).problems == []


def test_workers_that_die(web, chance, scaled, figure):
    with running_proxy(**web.policy()) as proxy:
        agents, kills = [Agent(proxy)], scaled(8, 2)
        with Load(web, agents, 20, chance) as load:
            for _ in range(kills):
                load.advance(chance.randrange(50, 200))
                for worker in workers_of(proxy.pid):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(worker, signal.SIGKILL)
        # A stream of events can only be cut.
        assert load.surprising_codes() <= {"internal-error", CUT}
        assert_failed_closed(web, load.outcomes + assert_recovered(web, agents, chance), proxy.state_dir)
        assert {event["event"] for event in proxy.events if event["level"] == "error"} <= {"a worker died"}
    figure(f"dead workers: all were killed {kills} times, and {load.surprises().total()} requests were refused")


def test_workers_that_hang(web, chance):
    with running_proxy(**web.policy(more="content.timeout = 10")) as proxy:
        assert_recovered(web, [Agent(proxy)], chance)
        for worker in (stopped := workers_of(proxy.pid)):
            os.kill(worker, signal.SIGSTOP)
        with Load(web, [Agent(proxy, (mix.PAGE,))], len(stopped), chance, limit=len(stopped)) as load:
            eventually(lambda: len(load.outcomes) == len(stopped))
            assert proxy.fetch(f"{web.shop}/picture").status == 200 and not load.answered
        assert load.surprising_codes() == {"timed-out"}
        eventually(lambda: not any(map(is_running, stopped)))
        assert_recovered(web, [Agent(proxy)], chance)
