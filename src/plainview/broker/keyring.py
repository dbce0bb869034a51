"""The secrets behind a policy's credentials."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from plainview.audit.redaction import Redactor
from plainview.broker.cookies import CONTROL
from plainview.broker.scrub import Watched
from plainview.environment import secret_from_env
from plainview.errors import PlainviewError
from plainview.policy.credentials import Credential
from plainview.policy.encodings import MIN_VALUE_BYTES
from plainview.policy.sites import site_of
from plainview.saved_text import decode_file

MAX_SECRET_BYTES = 8192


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


def load_keys(credentials: Sequence[Credential]) -> tuple[Key, ...]:
    """Read each secret, and keep it out of every log from now on. Raises PlainviewError."""
    keys = tuple(_load(credential, f"credentials[{index}]") for index, credential in enumerate(credentials))
    for watched in (watched for key in keys for watched in key.watched):
        Redactor().add(watched.value, pinned=True)
    return keys


def _load(credential: Credential, place: str) -> Key:
    if credential.from_env:
        source, value = credential.from_env, secret_from_env(credential.from_env, f"{place}.from_env")
    else:
        source = str(credential.from_file)
        value = _read(Path(source).expanduser(), f"{place}.from_file")
    if credential.header or credential.cookie:
        value = value.strip()
    if fault := _fault(credential, value):
        raise PlainviewError(f"{place}: the secret in {source} {fault}")
    return Key(credential, value)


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
