"""Faults that must not leave an owner misinformed: of the task store, of the clock and of a webhook."""

import contextlib
import json
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

from rig import mix
from rig.checks import assert_failed_closed, assert_recovered
from rig.load import CUT, Agent, Load
from support.holding import FORM, HOLDING, held_request
from support.proxy import eventually, running_proxy
from support.site import Site

from plainview.tasks.owner import new_elevation

FAULTS = {"store-unavailable", "audit-failed", "paused", CUT}
# Every Python that starts with this on its path reads its offset from a file, so the clock can be set under it.
SETTABLE_CLOCK = """
import pathlib, time
real, offset = time.time, pathlib.Path(__file__).with_name("offset")
time.time = lambda: real() + float(offset.readlink().name)
"""


def act(proxy, web):
    return proxy.fetch(f"{web.shop}/notes", "POST", b"colour=blue", FORM)


def test_stop_all_after_the_state_was_deleted(web, chance, scaled, tmp_path):
    with running_proxy(**web.policy(), state_dir=tmp_path / "state") as proxy:
        agents = [Agent(proxy)]
        ca = proxy.ca.read_bytes()
        for number in range(scaled(5)):
            with Load(web, agents, 20, chance) as load:
                load.advance(chance.randrange(50, 300))
                shutil.rmtree(proxy.state_dir.rename(tmp_path / f"deleted-{number}"))
                with proxy.owner() as owner:
                    proxy.ca.write_bytes(ca)  # The rig's clients read it anew.
                    owner.stop_all()
                    load.advance(100)
                    reached = len(web.reached)
                    load.advance(100)
                    assert len(web.reached) == reached and act(proxy, web).blocked == "paused"
                    owner.resume_all()
            assert load.surprising_codes() <= FAULTS
            assert set(web.reached) & {each.number for each in load.outcomes if each.kind.code} == set()
            assert_recovered(web, agents, chance)


def test_a_locked_store(web, chance, scaled, figure):
    with running_proxy(**web.policy()) as proxy, ThreadPoolExecutor(1) as pool:
        agents, outcomes, slowest = [Agent(proxy)], [], 0
        for _ in range(scaled(4)):
            connection = sqlite3.connect(proxy.state_dir / "tasks.db", 60)
            with Load(web, agents, 20, chance) as load, contextlib.closing(connection):
                load.advance(chance.randrange(50, 300))
                connection.execute("BEGIN EXCLUSIVE")
                assert "locked" in pool.submit(act, proxy, web).result().text
                start = time.monotonic()
                assert proxy.fetch(f"{web.shop}/page").status == 200
                slowest = max(slowest, time.monotonic() - start)
                load.advance(100)
                connection.rollback()
            assert set(load.surprises()) <= {(mix.ACTION.name, "store-unavailable")}
            outcomes += load.outcomes + assert_recovered(web, agents, chance)
        assert_failed_closed(web, outcomes, proxy.state_dir)
    assert slowest < 5
    figure(f"locked store: the slowest read took {slowest:.2f} s")


def test_a_damaged_store(web, chance, scaled):
    with running_proxy(**web.policy()) as proxy:
        agents, outcomes, file = [Agent(proxy)], [], proxy.state_dir / "tasks.db"
        for _ in range(scaled(4)):
            with Load(web, agents, 20, chance) as load:
                load.advance(chance.randrange(50, 300))
                (draft := file.with_name("draft")).write_bytes(chance.randbytes(8192))
                for companion in proxy.state_dir.glob("tasks.db-*"):
                    companion.unlink()
                draft.replace(file)
                assert "Delete the damaged tasks.db" in act(proxy, web).text
                load.advance(100)
                file.unlink()
                eventually(lambda: act(proxy, web).status == 204)
            assert load.surprising_codes() <= FAULTS
            outcomes += load.outcomes + assert_recovered(web, agents, chance)
        assert_failed_closed(web, outcomes, proxy.state_dir)


def test_a_clock_that_is_set(tmp_path):
    def set_clock(seconds):
        (draft := tmp_path / "draft").symlink_to(str(seconds))
        draft.replace(tmp_path / "offset")

    (tmp_path / "sitecustomize.py").write_text(SETTABLE_CLOCK)
    set_clock(0)
    options = {"policy": HOLDING.replace("60", "4"), "variables": {"PYTHONPATH": str(tmp_path)}}
    with running_proxy("127.0.0.1:*", **options) as proxy, proxy.owner() as owner, Site() as site:
        with held_request(proxy, site.url + "/forward") as (held, reply):
            set_clock(86400)
            assert proxy.fetch(site.serve("/", "<p>Hello")).status == 200
            owner.answer(held.id, "approved")
            assert reply.result().blocked is None
        with held_request(proxy, site.url + "/back") as (_, reply):
            set_clock(0)
            assert "Nobody answered in time" in reply.result(30).text
        owner.elevate(new_elevation([site.url], 3))
        set_clock(-86400)
        assert proxy.fetch(site.url + "/notes", "POST", b"a=b", FORM).blocked is None
        eventually(lambda: not owner.task().elevations[0].expires > time.time())
        assert proxy.fetch(site.url + "/notes", "POST", b"a=b", FORM).blocked == "not-approved"


def test_a_webhook_that_takes_only_text(scaled):
    with Site() as site, Site("127.0.0.2") as chat:
        shown = []

        def like_google_chat(handler):
            payload = json.loads(chat.received[-1].body)
            shown.extend([payload["text"]] if list(payload) == ["text"] else [])
            handler.wfile.write(b"HTTP/1.1 %d X\r\n\r\n" % (200 if list(payload) == ["text"] else 400))

        policy = f'{HOLDING}notify.webhook = "{chat.handle("/hook", like_google_chat)}"'
        with running_proxy("127.0.0.1:*", policy=policy) as proxy:
            for number in range(scaled(20, 2)):
                with held_request(proxy, f"{site.url}/notes/{number}") as (held, _):
                    eventually(lambda held=held: shown and held.id in shown[-1])
            assert proxy.audit("notification-lost") == []
