"""Slow and endless bodies, in both directions, under the memory cap."""

import asyncio
import contextlib
import time
from collections import Counter

import pytest
from rig.checks import assert_recovered
from rig.gauges import memory_mib, open_files, workers_of
from rig.load import CUT, Agent, read_reply
from support.proxy import eventually, running_proxy
from support.raw import connect, head

PATIENCE = 5
ENDLESS_UPLOAD = ("POST", "Transfer-Encoding: chunked")
CHUNK = b"10000\r\n" + b"a" * 0x10000 + b"\r\n"
SOCKET = ("Upgrade: websocket", "Connection: Upgrade", "Sec-WebSocket-Version: 13", f"Sec-WebSocket-Key: {'A' * 22}==")
# Masked with zeros, as a client's frames must be masked.
MESSAGE = b"\x81\xfe\xea\x60\0\0\0\0" + b"Open at nine.  " * 4000


@contextlib.contextmanager
def surviving(web, chance, more=""):
    """A proxy that has to let go of everything afterwards, and serve on."""
    with running_proxy(**web.policy(more=more)) as proxy:
        assert proxy.fetch(f"{web.shop}/page").status == 200
        idle_files = open_files(proxy.pid)
        yield proxy
        eventually(lambda: open_files(proxy.pid) <= idle_files + 2 * len(workers_of(proxy.pid)), 60)
        assert_recovered(web, [Agent(proxy)], chance)
        assert [event for event in proxy.events if event["level"] == "error"] == []


async def converse(proxy, start, piece=b"", pause=0):
    """Send `start`, and then `piece` until there is an answer. Returns the code of a refusal, or else the status."""
    reader, writer = await asyncio.open_connection("127.0.0.1", proxy.port)

    async def send():
        with contextlib.suppress(OSError):
            while piece:
                writer.write(piece)
                await writer.drain()
                await asyncio.sleep(pause)

    writer.write(start)
    sending = asyncio.create_task(send())
    try:
        status, code, _ = await read_reply(reader)
        while status == 200 and await reader.read(1 << 20):
            pass
        return code or (CUT if status == 200 else status)
    except (OSError, EOFError):
        return CUT
    finally:
        sending.cancel()
        writer.transport.abort()


def together(web, conversations):
    return [job.result() for job in [web.start(conversation) for conversation in conversations]]


def test_each_endless_body_is_refused_by_its_limit(web, chance):
    with surviving(web, chance) as proxy:
        cases = [
            (head(f"{web.shop}/endless-page"), b"", "too-large"),
            (head(f"{web.shop}/endless-head"), b"", "too-large"),
            (head(f"{web.shop}/endless-event"), b"", CUT),
            (head(f"{web.shop}/notes?n=0", *ENDLESS_UPLOAD), CHUNK, "too-large"),
            (head(f"{web.elsewhere}/notes?n=0", *ENDLESS_UPLOAD), CHUNK, "not-allowed"),
            (head(f"{web.shop}/notes?n=0", *ENDLESS_UPLOAD), b"1" * 65536, CUT),
        ]
        assert [web.run(converse(proxy, start, piece)) for start, piece, _ in cases] == [code for *_, code in cases]
        assert [entry["code"] for entry in proxy.audit("message")] == ["too-large"] and not web.reached


@pytest.mark.parametrize("direction", ["responses", "requests"])
def test_200_endless_bodies_at_once_stay_under_the_cap(web, chance, scaled, figure, direction):
    """Each could reach 32 or 128 MiB before its own limit. Once half are refused, the rest hang up."""
    count, is_upload = scaled(200, 40), direction == "requests"
    start = head(f"{web.shop}/notes", *ENDLESS_UPLOAD) if is_upload else head(f"{web.shop}/endless-page")
    with surviving(web, chance) as proxy:
        jobs = [web.start(converse(proxy, start, CHUNK * is_upload)) for _ in range(count)]
        while sum(job.done() for job in jobs) < count / 2:
            assert proxy.fetch(f"{web.shop}/page").status == 200
            time.sleep(0.5)
        codes = Counter(job.result() for job in jobs if not job.cancel())
        assert "overloaded" in codes and codes.keys() <= {"overloaded", "too-large"}
        figure(f"{count} endless {direction}: at most {memory_mib(proxy.pid, gauge='VmHWM'):.0f} MiB in the proxy")


def test_slow_peers_are_refused_in_time(web, chance, scaled):
    any_body = f'trust.high = ["{web.alias}"]\nactions.waive = ["unreadable"]'
    with surviving(web, chance, f"limits.peer_timeout = {PATIENCE}\n{any_body}") as proxy:
        upload = head(f"{web.shop}/notes?n=0", *ENDLESS_UPLOAD)
        cases = [
            (head(f"{web.shop}/trickle"), b"", "too-slow"),
            (head(f"{web.shop}/silence"), b"", "too-slow"),
            (head(f"{web.shop}/endless-hints"), b"", "too-slow"),
            (upload, b"1\r\na\r\n", "too-slow"),
            (upload, b"", "too-slow"),
            (upload[:-2], b"a", CUT),
            (b"", b"", CUT),
        ] * scaled(30)
        # An origin that does not read what it is sent.
        cases.append((head(f"{web.alias}/silence", "POST", "Content-Length: 8000000") + bytes(8_000_000), b"", ""))
        *codes, deaf = together(web, (converse(proxy, start, piece, 0.2) for start, piece, _ in cases))
        assert codes == [code for *_, code in cases[:-1]] and deaf == "too-slow" and not web.reached


def test_streams_wait_for_clients_that_do_not_read(web, chance, scaled, figure):
    with surviving(web, chance, f"limits.peer_timeout = {PATIENCE}") as proxy, contextlib.ExitStack() as clients:
        starts = [head(f"{web.shop}/endless-film")] * scaled(50, 5)
        starts += [head(f"{web.shop}/endless-events"), head(f"{web.shop}/endless-messages", "GET", *SOCKET)]
        for start in starts:
            clients.enter_context(connect(proxy.port, start))
        eventually(lambda: sum(event.get("code") == "too-slow" for event in proxy.events) == len(starts), 300)
        peak = memory_mib(proxy.pid, gauge="VmHWM")
        assert web.endless_bytes < len(starts) * (32 << 20) and peak < 300
    figure(f"{len(starts)} unread streams: at most {peak:.0f} MiB in the proxy")


def test_a_client_that_floods_a_socket_is_made_to_wait(web, chance):
    with surviving(web, chance) as proxy, connect(proxy.port, head(f"{web.shop}/silence", "GET", *SOCKET)) as client:
        assert client.recv(1024).startswith(b"HTTP/1.1 101")
        client.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(5000):
                client.sendall(MESSAGE)
        assert memory_mib(proxy.pid, gauge="VmHWM") < 300
