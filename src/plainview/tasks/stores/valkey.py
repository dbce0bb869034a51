"""The store that replicas share: Valkey or Redis."""

import contextlib
import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from plainview.errors import PlainviewError
from plainview.system.encryption import decrypt, encrypt
from plainview.tasks.stores.shared_key import PREFIX, SharedKey
from plainview.tasks.stores.store import LostStateError, News, StoreError

TIMEOUT_SECONDS = 3
BEAT_SECONDS = 0.5
# One for each thread that may call at once: the proxy's, and those of the admin and status ports.
MAX_CONNECTIONS = 256
_CONTENTION_SECONDS = 10
_DOCUMENT, _JOURNAL = f"{PREFIX}document:", f"{PREFIX}journal:"
# The keys of all documents, in order, and of those that will expire, by time.
_INDEX, _EXPIRING = f"{PREFIX}index", f"{PREFIX}expiring"

_SWAP = """
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '' then
    redis.call('DEL', KEYS[1])
    redis.call('ZREM', KEYS[2], KEYS[1])
else
    redis.call('SET', KEYS[1], ARGV[2])
    redis.call('ZADD', KEYS[2], 0, KEYS[1])
end
return 1
"""
_EXPIRE = """
local now = tonumber(redis.call('TIME')[1])
for _, key in ipairs(redis.call('ZRANGEBYSCORE', KEYS[3], 0, now - 2, 'LIMIT', 0, 100)) do
    redis.call('ZREM', KEYS[3], key)
    if redis.call('EXISTS', key) == 0 then redis.call('ZREM', KEYS[2], key) end
end
if redis.call('GET', KEYS[1]) ~= ARGV[2] then return end
redis.call('EXPIRE', KEYS[1], ARGV[1])
redis.call('ZADD', KEYS[3], now + ARGV[1], KEYS[1])
"""


class ValkeyStore:
    """Connects on first use. A proxy is `resident`: it stays to pass the key on to those who come later."""

    remote = True

    def __init__(self, url: str, state_dir: Path, *, resident: bool = False) -> None:
        """Raises PlainviewError if the URL or PLAINVIEW_SECRET is not valid."""
        self._server, self.name = _client(url)
        self._key = SharedKey(self._server, state_dir, resident=resident)
        self._joined = False
        self._joining = threading.Lock()
        # What the last call that timed out said, until a later one is answered.
        self._hang = ""
        # Held by the one call that tries a server that has hung. It may make further calls.
        self._probing = threading.RLock()
        # Threads take turns at a document, so that only other processes can make an update start again.
        self._turns = [threading.RLock() for _ in range(64)]
        self._closed = threading.Event()
        self._beater = threading.Thread(target=self._beat, daemon=True) if resident else None
        if self._beater:
            self._beater.start()

    def read(self, key: str, cursors: Mapping[str, str] = {}) -> tuple[str | None, dict[str, News]]:
        with self._guarded(), self._server.pipeline() as batch:
            batch.get(_DOCUMENT + key)
            for journal, cursor in cursors.items():
                batch.xrange(_JOURNAL + journal, f"({cursor}" if cursor else "-")
            stored, *found = batch.execute()
        news = {
            journal: News([fields[b"entry"] for _, fields in rows], rows[-1][0].decode() if rows else cursor)
            for (journal, cursor), rows in zip(cursors.items(), found, strict=True)
        }
        return self._open(_DOCUMENT + key, stored), news

    def update(self, key: str, change: Callable[[str | None], str | None]) -> None:
        name, deadline = _DOCUMENT + key, time.monotonic() + _CONTENTION_SECONDS
        with self._guarded(), self._turns[hash(key) % len(self._turns)], self._unless_hung():
            while time.monotonic() < deadline:
                before = self._open(name, stored := self._server.get(name))
                after = change(before)
                if after == before or self._server.eval(_SWAP, 2, name, _INDEX, stored or b"", self._seal(name, after)):
                    return
                time.sleep(random.uniform(0, 0.005))
        raise StoreError(f"{self.name}: {key} is changed by too many others at once")

    def expire(self, key: str, document: str, seconds: int) -> None:
        with self._guarded():
            if self._open(name := _DOCUMENT + key, stored := self._server.get(name)) == document:
                self._server.eval(_EXPIRE, 3, name, _INDEX, _EXPIRING, seconds, stored)

    def scan(self, prefix: str) -> list[str]:
        with self._guarded():
            names = self._server.zrangebylex(_INDEX, f"[{_DOCUMENT}{prefix}", f"({_DOCUMENT}{prefix}\x7f")
            found = zip(names, self._server.mget(names) if names else [], strict=True)
        return [document for name, stored in found if (document := self._open(name.decode(), stored))]

    def append(self, journal: str, entry: bytes, keep: int | None = None) -> None:
        with self._guarded():
            self._server.xadd(_JOURNAL + journal, {"entry": entry}, maxlen=keep, approximate=False)

    def drop(self, journal: str) -> None:
        with self._guarded():
            self._server.unlink(_JOURNAL + journal)

    def secret(self, name: str) -> bytes:
        """Never waits. Without PLAINVIEW_SECRET, it is the shared one from the first call that reaches the server."""
        return self._key.derive(name)

    def close(self) -> None:
        self._closed.set()
        if self._joined:
            with contextlib.suppress(StoreError), self._guarded(), self._joining:
                self._key.leave()
        self._server.close()

    def _beat(self) -> None:
        while not self._closed.wait(BEAT_SECONDS):
            with contextlib.suppress(StoreError), self._guarded(), self._joining:
                if not self._closed.is_set():
                    self._key.join()

    def _seal(self, name: str, document: str | None) -> bytes:
        if document is None or not self._key.is_given:
            return (document or "").encode()
        return encrypt(self.secret("documents"), document.encode(), name)

    def _open(self, name: str, stored: bytes | None) -> str | None:
        try:
            if stored and self._key.is_given:
                stored = decrypt(self.secret("documents"), stored, name)
            return stored.decode() if stored else None
        except ValueError as error:
            raise LostStateError(f"{self.name}: {name} is damaged, or has another PLAINVIEW_SECRET") from error

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._unless_hung():
                if not self._joined:
                    with self._joining, self._unless_hung():
                        self._key.join()
                        self._joined = True
                yield
        except LostStateError:
            self._joined = False
            raise
        except (redis.RedisError, OSError) as error:
            if isinstance(error, redis.ReadOnlyError):  # After a failover, the name leads to another server.
                self._server.connection_pool.disconnect(inuse_connections=False)
            raise StoreError(f"{self.name}: {error}") from error

    @contextlib.contextmanager
    def _unless_hung(self) -> Iterator[None]:
        """Once the server has hung, one call at a time waits for it. In a proxy that is the beat, and no request."""
        is_probe, may_probe = bool(self._hang), self._beater in (None, threading.current_thread())
        if is_probe and not (may_probe and self._probing.acquire(blocking=False)):
            raise StoreError(f"{self.name} does not answer: {self._hang}")
        hang = ""
        try:
            yield
        except (redis.TimeoutError, TimeoutError) as error:
            hang = str(error) or "timed out"
            raise
        finally:
            if hang or is_probe:
                self._hang = hang
            if is_probe:
                self._probing.release()


def _client(url: str) -> tuple[Any, str]:
    """A client, and a name for the server that leaves out its password."""
    try:
        parts = urlsplit(url.strip())
        database = int(parts.path.strip("/") or 0)
        if parts.scheme not in ("redis", "rediss") or not parts.hostname:
            raise ValueError
        # The client lets a URL's query override any setting below.
        if foreign := [name for name in parse_qs(parts.query) if not name.startswith("ssl_")]:
            raise PlainviewError(f"--store: write only ssl_* options in the query, and not {foreign[0]}")
        settings: dict[str, Any] = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
        settings |= {"ssl_check_hostname": True} if parts.scheme == "rediss" else {}  # Off before version 6.
        # No retries: a write whose answer was lost may have been made.
        client = redis.Redis.from_url(
            parts.geturl(), protocol=2, retry=Retry(NoBackoff(), 0), max_connections=MAX_CONNECTIONS, **settings
        )
        client.connection_pool.make_connection()  # An unknown option in the query shows only here.
        return client, f"{parts.scheme}://{parts.hostname}:{parts.port or 6379}/{database}"
    except (ValueError, TypeError):
        raise PlainviewError(
            "--store: write redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS"
        ) from None
