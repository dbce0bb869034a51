"""A long run changes no verdict, and leaves the proxy as large as it was."""

import resource
import subprocess
import sys
import time
from statistics import median

from rig import mix
from rig.checks import assert_failed_closed, assert_recovered, logged
from rig.gauges import cpu_seconds, memory_mib, open_files, workers_of
from rig.load import CUT, Agent, Load
from support.gateway import basic, running_gateway
from support.proxy import eventually, running_proxy

CONNECTIONS = 200
SAMPLES = 40
# Caches are still filling in the first quarter, so the last is compared with the second.
GROWTH_MIB = 16


def agents_of(gateway, count):
    """Every fifth task reads injections, and the others act."""
    logins = (basic(gateway.create()).popitem() for _ in range(count))
    return [
        Agent(gateway.proxy, mix.ACTING if number % 5 else mix.READING, (": ".join(login),))
        for number, login in enumerate(logins)
    ]


def assert_lets_go(gateway, idle_files):
    eventually(lambda: open_files(gateway.proxy.pid) <= idle_files + 2 * len(workers_of(gateway.proxy.pid)))
    eventually(lambda: "plainview_requests_in_flight 0.0" in gateway.status("/metrics").text)


def test_the_memory_cap_holds_for_every_process(web):
    cap, _ = resource.getrlimit(resource.RLIMIT_DATA)
    greedy = f"import resource as r\ntry: r.setrlimit(r.RLIMIT_DATA, (-1, -1))\nfinally: bytearray({cap})"
    assert "MemoryError" in subprocess.run([sys.executable, "-c", greedy], capture_output=True, text=True).stderr
    with running_proxy(**web.policy()) as proxy:
        assert proxy.fetch(f"{web.shop}/page").status == 200
        limits = {resource.prlimit(pid, resource.RLIMIT_DATA) for pid in (proxy.pid, *workers_of(proxy.pid))}
    assert limits == {(cap, cap)}


def test_100_000_mixed_requests_from_200_connections(web, chance, scaled, figure):
    total, memory, files = scaled(100_000, SAMPLES), [], []
    with running_gateway(**web.policy()) as gateway:
        pid, folder, agents = gateway.proxy.pid, gateway.proxy.state_dir, agents_of(gateway, 20)
        idle_files, started = open_files(pid), time.monotonic()
        with Load(web, agents, CONNECTIONS, chance, limit=total) as load:
            for sample in range(SAMPLES):
                load.advance(sample * total // SAMPLES - load.answered)
                memory.append(memory_mib(pid, *workers_of(pid)))
                files.append(open_files(pid))
                gateway.proxy.events.clear()
            load.wait()
        seconds, cpu = time.monotonic() - started, cpu_seconds(pid, *workers_of(pid))
        second, last = slice(SAMPLES // 4, SAMPLES // 2), slice(-SAMPLES // 4, None)
        figure(f"load: {total:,} requests in {seconds:.0f} s, {cpu / total * 1000:.2f} ms of CPU each")
        figure(f"load: second and last quarter: {median(memory[second]):.0f} and {median(memory[last]):.0f} MiB")
        figure(f"load: second and last quarter: {median(files[second]):.0f} and {median(files[last]):.0f} open files")
        assert not load.surprises()
        assert_failed_closed(web, load.outcomes, folder)
        expected = [(each.number, "block" if each.kind.code else "allow") for each in load.outcomes]
        assert sorted(logged([folder], "request")) == expected and len(expected) == total
        assert median(memory[last]) - median(memory[second]) < GROWTH_MIB, memory
        assert max(files) < idle_files + 4 * CONNECTIONS
        assert_lets_go(gateway, idle_files)


def test_clients_that_hang_up(web, chance, scaled, figure):
    with running_gateway(**web.policy()) as gateway:
        folder, agents = gateway.proxy.state_dir, agents_of(gateway, 5)
        idle_files = open_files(gateway.proxy.pid)
        with Load(web, agents, 50, chance, limit=scaled(5000, 500), hang_ups=0.3) as load:
            load.wait()
        assert load.surprising_codes() == {CUT}
        assert_lets_go(gateway, idle_files)
        assert set(web.reached) - {number for number, _ in logged([folder], "request")} == set()
        assert_failed_closed(web, load.outcomes + assert_recovered(web, agents, chance), folder)
        assert [event for event in gateway.proxy.events if event["level"] == "error"] == []
    figure(f"hang-ups: {load.surprises().total():,} of {len(load.outcomes):,} requests")
