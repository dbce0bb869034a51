"""Clients that keep a proxy busy, and what became of each request."""

import asyncio
import contextlib
import itertools
import random
import re
import ssl
from collections import Counter
from dataclasses import dataclass, field

from support.proxy import eventually
from support.raw import head

from rig import mix
from rig.web import secret_of

# In the place of a refusal's code: the connection ended first, or the body was not the right one.
CUT, WRONG = "(cut)", "(wrong)"
_REQUESTS_PER_CONNECTION = 150
_FIELD = re.compile(rb"(?i)\r\n(content-length|transfer-encoding|plainview-blocked): ([^\r]*)")
_numbers = itertools.count(1)


@dataclass
class Agent:
    """One task, at one proxy. `fields` are its credentials at a gateway."""

    proxy: object
    kinds: tuple[mix.Kind, ...] = mix.ACTING
    fields: tuple[str, ...] = ()
    secrets: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Outcome:
    """`code` is "" if the right body was delivered."""

    number: int
    kind: mix.Kind
    code: str = CUT


async def read_reply(reader):
    """The status, the code of a refusal, and the body."""
    start = await reader.readuntil(b"\r\n\r\n")
    fields = {name.lower(): value for name, value in _FIELD.findall(start)}
    body = await reader.readexactly(int(fields.get(b"content-length", 0)))
    while b"transfer-encoding" in fields:
        piece = await reader.readexactly(int(await reader.readline() or b"0", 16) + 2)
        if piece == b"\r\n":
            break
        body += piece[:-2]
    return int(start[9:12]), fields.get(b"plainview-blocked", b"").decode(), body


class Load:
    """Runs for the length of a `with` block, or until `limit` requests are made. A quarter go through TLS tunnels.

    With `hang_ups`, that share of the requests is abandoned: half sent, unanswered, or half read.
    """

    def __init__(self, web, agents, connections, chance, limit=None, hang_ups=0):
        self.outcomes: list[Outcome] = []
        self.answered = 0
        self._web, self._limit, self._hang_ups = web, limit, hang_ups
        seats = zip(range(connections), itertools.cycle(agents))
        self._clients = [(agent, random.Random(chance.random()), seat // len(agents) % 4 == 3) for seat, agent in seats]
        self._trust = {agent.proxy: ssl.create_default_context(cafile=agent.proxy.ca) for agent in agents}

    def __enter__(self):
        self._jobs = [self._web.start(self._client(*client)) for client in self._clients]
        return self

    def __exit__(self, failure, *_):
        self._limit = 0
        if not failure:
            self.wait()

    def wait(self):
        for job in self._jobs:
            job.result()

    def advance(self, count):
        """Wait for so many more answers."""
        goal = self.answered + count
        eventually(lambda: self.answered >= goal or all(job.done() for job in self._jobs), 600)

    def surprises(self):
        """How often a kind of request got an answer other than its right one."""
        return Counter((each.kind.name, each.code) for each in self.outcomes if each.code != each.kind.code)

    def surprising_codes(self):
        return {code for _, code in self.surprises()}

    @property
    def _has_more(self):
        return self._limit is None or len(self.outcomes) < self._limit

    async def _client(self, agent, chance, is_secure):
        kinds = [kind for kind in agent.kinds if kind.site == "shop" or not is_secure]
        weights = list(itertools.accumulate(kind.weight for kind in kinds))
        while self._has_more:
            try:
                async with self._connection(agent, is_secure) as streams:
                    while self._has_more and chance.random() > 1 / _REQUESTS_PER_CONNECTION:
                        [kind] = chance.choices(kinds, cum_weights=weights)
                        kind = mix.LOGIN if kind is mix.LEAK and not agent.secrets else kind
                        await self._ask(agent, chance, kind, is_secure, *streams)
            except (OSError, EOFError):
                await asyncio.sleep(0.02)

    @contextlib.asynccontextmanager
    async def _connection(self, agent, is_secure):
        reader, writer = await asyncio.open_connection("127.0.0.1", agent.proxy.port)
        try:
            if is_secure:
                line = f"CONNECT {self._web.secure.removeprefix('https://')} HTTP/1.1"
                writer.write("\r\n".join([line, *agent.fields, "", ""]).encode())
                if (await read_reply(reader))[0] != 200:
                    raise ConnectionRefusedError
                await writer.start_tls(self._trust[agent.proxy], server_hostname="127.0.0.1")
            yield reader, writer
        finally:
            writer.transport.abort()

    async def _ask(self, agent, chance, kind, is_secure, reader, writer):
        self.outcomes.append(outcome := Outcome(next(_numbers), kind))
        origin = self._web.secure if is_secure else getattr(self._web, kind.site)
        url = f"{origin}{kind.path}?n={outcome.number}" + (
            f"&d={chance.choice(agent.secrets)}" if kind is mix.LEAK else ""
        )
        body = b"colour=blue" if kind.method == "POST" else b""
        about_body = ("Content-Type: application/x-www-form-urlencoded", f"Content-Length: {len(body)}") if body else ()
        request = head(url, kind.method, *kind.fields, *about_body, *(() if is_secure else agent.fields)) + body
        if is_secure:
            request = request.replace(origin.encode(), b"", 1)
        if kind is mix.FORGED_HOST:
            request = request.replace(b"Host: 127.0.0.1", b"Host: 127.0.0.2")
        if chance.random() < self._hang_ups:
            await _abandon(chance, request, reader, writer)
        writer.write(request)
        status, code, reply = await read_reply(reader)
        outcome.code = code or ("" if status < 300 and kind.is_right(reply) else WRONG)
        self.answered += 1
        if kind is mix.LOGIN and not outcome.code:
            agent.secrets.append(secret_of(outcome.number))


async def _abandon(chance, request, reader, writer):
    moment = chance.choice(("sending", "waiting", "reading"))
    writer.write(request[: chance.randrange(len(request))] if moment == "sending" else request)
    await (reader.readexactly(1) if moment == "reading" else asyncio.sleep(chance.expovariate(50)))
    raise ConnectionAbortedError
