"""The secrets behind a policy's credentials."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import structlog

from plainview.broker.cookies import CONTROL
from plainview.broker.scrub import Watched
from plainview.errors import PlainviewError
from plainview.policy.config.credentials import Credential
from plainview.policy.urls.sites import site_of
from plainview.secrets.encodings import MIN_VALUE_BYTES
from plainview.secrets.redaction import Redactor
from plainview.system.environment import secret_from_env
from plainview.text import decode_file

MAX_SECRET_BYTES = 8192
_KEPT_REPLACED = 8

log = structlog.get_logger()


@dataclass(frozen=True)
class Key:
    credential: Credential
    value: str = field(repr=False)

    @property
    def id(self) -> str:
        """Changes with the value. It is stored only under encryption."""
        return hashlib.sha256(f"{self.credential.origin} {self.value}".encode()).hexdigest()

    @property
    def site(self) -> str:
        return site_of(self.credential.destination.host)

    @property
    def header(self) -> tuple[str, str] | None:
        credential = self.credential
        if credential.basic_user is not None:
            return "Authorization", f"Basic {self._basic}"
        return (credential.header, credential.prefix + self.value) if credential.header else None

    @property
    def watched(self) -> list[Watched]:
        own = Watched(self.value, self.credential.placeholder or "")
        return [own] if self.credential.basic_user is None else [own, Watched(self._basic)]

    @property
    def _basic(self) -> str:
        return base64.b64encode(f"{self.credential.basic_user}:{self.value}".encode()).decode()


class Keyring:
    """A policy's secrets, which follow their files. Raises PlainviewError if one can't be read at first."""

    def __init__(self, credentials: Sequence[Credential]) -> None:
        self._stamps = {index: _stamp(one.from_file) for index, one in enumerate(credentials) if one.from_file}
        self.keys = load_keys(credentials)
        # These may still work, so they too must be kept from the agent.
        self.replaced: tuple[Key, ...] = ()

    def refresh(self) -> None:
        """Read each file that has changed. One that is missing or half written leaves the last secret in use."""
        for index, known in self._stamps.items():
            old = self.keys[index]
            if (stamp := _stamp(str(old.credential.from_file))) == known:
                continue
            self._stamps[index] = stamp
            try:
                new = _load(old.credential, index)
            except PlainviewError as error:
                log.error("secret not reloaded; the old one stays", reason=str(error))
                continue
            if new != old:
                self.keys = (*self.keys[:index], new, *self.keys[index + 1 :])
                self.replaced = (*self.replaced, old)[-_KEPT_REPLACED:]


def load_keys(credentials: Sequence[Credential]) -> tuple[Key, ...]:
    """Read each secret, and keep it out of every log from now on. Raises PlainviewError."""
    return tuple(_load(credential, index) for index, credential in enumerate(credentials))


def _stamp(file: str) -> tuple[int, ...]:
    try:
        status = Path(file).expanduser().stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _load(credential: Credential, index: int) -> Key:
    place = f"credentials[{index}]"
    if credential.from_env:
        source, value = credential.from_env, secret_from_env(credential.from_env, f"{place}.from_env")
    else:
        source = str(credential.from_file)
        value = _read(Path(source).expanduser(), f"{place}.from_file")
    if credential.header or credential.cookie:
        value = value.strip()
    if fault := _fault(credential, value):
        raise PlainviewError(f"{place}: the secret in {source} {fault}")
    key = Key(credential, value)
    for watched in key.watched:
        Redactor().add(watched.value, pinned=True)
    return key


def _read(file: Path, place: str) -> str:
    try:
        return decode_file(file.read_bytes()).strip("\r\n")
    except OSError as error:
        raise PlainviewError(f"{place}: {file}: {error.strerror}") from error
    except UnicodeDecodeError:
        raise PlainviewError(f"{place}: {file} is not UTF-8 text") from None


def _fault(credential: Credential, value: str) -> str:
    if CONTROL.search(value):
        return "should be one line of text"
    if len(value.encode()) < MIN_VALUE_BYTES:
        return f"is shorter than {MIN_VALUE_BYTES} characters, so its echoes could not be told from other text"
    if len(value.encode()) > MAX_SECRET_BYTES:
        return f"is longer than {MAX_SECRET_BYTES} bytes"
    if credential.cookie and ";" in value:
        return "holds a semicolon; give the value of the one cookie alone"
    if credential.placeholder and value.lower() in credential.placeholder.lower():
        return "is part of its own placeholder, which the agent knows"
    return ""
