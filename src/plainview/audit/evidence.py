"""What an entry of the log only names: the pages that a task had read, an action's fields, and the policy.

Each item is one encrypted file, named by a keyed hash of its contents, so the chain that holds the name vouches for it.
"""

import contextlib
import hashlib
import json
import os
import re
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from plainview.audit.settings import AuditSettings
from plainview.policy import Policy
from plainview.policy.config.digest import sha256_of, stated_keys
from plainview.policy.tracing.reading import unpack
from plainview.policy.tracing.sources import Source, Sources, Text
from plainview.secrets.redaction import Redactor
from plainview.system.encryption import decrypt, encrypt
from plainview.system.state_dir import secret_key

FOLDER = "evidence"
KEY_NAME = "evidence"
_FORMAT = b"\x01"
_BLOCK_BYTES = 4096
# The folder is pruned whenever this share of its bound has been written.
_PRUNING_STEP = 16
# Letters only, so that the log's redactor never takes a name for a number.
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_NAME = re.compile("[a-p]{32}")
# Personal data stays: an investigator must see whom a mail went to.
_REDACTOR = Redactor(mask_personal_data=False)
_PARTS = ("text", "withheld")

type Item = dict[str, Any]


class Evidence:
    def __init__(self, state_dir: Path, settings: AuditSettings) -> None:
        self._state_dir, self._folder, self._settings = state_dir, state_dir / FOLDER, settings
        self._names: LRUCache[str, str] = LRUCache(8192)
        self._written = 0
        self.is_kept = settings.evidence_bytes > 0
        self._lock = threading.Lock()

    def note(
        self, policy: Policy, read: Sources, fields: Iterable[tuple[str, str]] = (), sources: Iterable[Source] = ()
    ) -> dict[str, Any]:
        """Keep what lies behind an action, a hold or a refusal, and return the fields for its entry."""
        entry: dict[str, Any] = {"policy_sha256": (sha256 := sha256_of(policy))}
        if traced := source_facts(sources):
            entry["sources"] = traced
        if not self.is_kept:
            return entry
        texts = [text for text in read.texts() if text.time >= self._settings.oldest_kept()]
        try:
            with self._lock:
                item = {
                    "policy": self._put_once(sha256, partial(_policy_item, policy)),
                    "texts": [(self._put_once(text.id, partial(_text_item, text)), text.time) for text in texts],
                    "fields": [(_REDACTOR.text(name), _REDACTOR.text(value)) for name, value in fields],
                    "sources": traced,
                }
                return entry | {"evidence": self._put(item)}
        except OSError as error:  # The entry itself decides whether the request may go.
            return entry | {"evidence_lost": error.strerror or str(error)}

    def get(self, name: str) -> Item | None:
        """None if it has been pruned or changed. It needs no write access. Raises OSError."""
        if not (_NAME.fullmatch(name) and (self._state_dir / f"{KEY_NAME}.key").exists()):
            return None
        with contextlib.suppress(FileNotFoundError, ValueError):
            stored = (self._folder / name).read_bytes().removeprefix(_FORMAT)
            data = zlib.decompress(decrypt(self._key, stored))
            return dict(json.loads(data)) if self._name_of(data) == name else None
        return None

    def text(self, name: str) -> Item | None:
        """As `get`, for a text that was read."""
        item = self.get(name)
        return item and item | {part: _REDACTOR.text(item[part]) for part in _PARTS}

    def prune(self) -> None:
        """Delete what no entry within the retention names, and then the least recently named, down to the bound."""
        oldest, files = self._settings.oldest_kept(), []
        with contextlib.suppress(FileNotFoundError), os.scandir(self._folder) as found:
            for file in found:
                with contextlib.suppress(FileNotFoundError):
                    files.append((file.stat().st_mtime, _on_disk(file.stat().st_size), file.name))
        room = self._settings.evidence_bytes * (1 - 1 / _PRUNING_STEP)
        for named, size, name in sorted(files, reverse=True):
            room -= size
            if room < 0 or named < oldest:
                (self._folder / name).unlink(missing_ok=True)

    @cached_property
    def _key(self) -> bytes:
        return secret_key(self._state_dir, KEY_NAME)

    def _name_of(self, data: bytes) -> str:
        return hashlib.blake2b(data, key=self._key, digest_size=16, person=b"name").hexdigest().translate(_AS_LETTERS)

    def _put_once(self, known_as: str, make: Callable[[], Item]) -> str:
        name = self._names.get(known_as)
        if not (name and self._renew(name)):
            name = self._names[known_as] = self._put(make())
        return name

    def _renew(self, name: str) -> bool:
        """Whether the item is there. It then lasts as long as the entry that is about to name it."""
        try:
            os.utime(f"{self._folder}/{name}")
        except FileNotFoundError:
            return False
        return True

    def _put(self, item: Item) -> str:
        data = json.dumps(item, ensure_ascii=False).encode(errors="replace")
        if self._renew(name := self._name_of(data)):
            return name
        stored = _FORMAT + encrypt(self._key, zlib.compress(data, 1))
        self._folder.mkdir(0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._folder) as draft, contextlib.suppress(FileExistsError):
            draft.write(stored)
            draft.flush()
            os.link(draft.name, self._folder / name)
        self._written += _on_disk(len(stored))
        if self._written > self._settings.evidence_bytes / _PRUNING_STEP:
            self._written = 0
            self.prune()
        return name


def source_facts(sources: Iterable[Source]) -> list[dict[str, Any]]:
    """As approvals and the log state them."""
    distinct = dict.fromkeys((source.value.field, source.url, source.certain) for source in sources)
    return [
        {"field": _REDACTOR.text(field, 300) or "(text)", "url": _REDACTOR.text(url, 500)}
        | ({} if certain else {"certain": False})
        for field, url, certain in distinct
    ]


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES


def _policy_item(policy: Policy) -> Item:
    return _REDACTOR.fields({"keys": json.loads(stated_keys(policy))})


def _text_item(text: Text) -> Item:
    """A refusal waits for this, so the secrets that their form gives away are taken out only by `text`."""
    kept = unpack(text)
    kept |= {part: _REDACTOR.registered(kept[part]) for part in _PARTS}
    return kept | {"url": _REDACTOR.text(text.url), "addition": text.shelf == "additions"}
