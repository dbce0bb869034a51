"""The key that everyone who shares a store has, and that the store never sees.

It comes from PLAINVIEW_SECRET. Without that, the first proxy's own key becomes everyone's: a newcomer leaves a public
key in the store, and a running proxy answers with the key, encrypted to it. So a copy of the store, or of its traffic,
gives nothing away, but whoever can write to the store can join.
"""

import hmac
import tempfile
import time
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from plainview.system.environment import deployment_secret
from plainview.system.state_dir import secret_key
from plainview.tasks.stores.store import LostStateError

# The number is the version of the layout.
PREFIX = "plainview:1:"
SECRET_VARIABLE = "PLAINVIEW_SECRET"
MIN_SECRET_CHARACTERS = 32
_KEY_NAME = "store"
_IN_USE, _ASKING, _ANSWER = f"{PREFIX}key-in-use", f"{PREFIX}key-asking", f"{PREFIX}key-answer:"
_GIVEN = b"given:"
# Once no proxy has been heard from for this long, the next one brings its own key.
_LEASE_SECONDS = 15
_WAIT_SECONDS = 5
_PUBLIC_BYTES = 32
_NONCE = bytes(12)  # Each wrapping key is used once.


class SharedKey:
    def __init__(self, server: Any, state_dir: Path, *, resident: bool) -> None:
        self._server, self._state_dir, self._resident = server, state_dir, resident
        given = deployment_secret(SECRET_VARIABLE, MIN_SECRET_CHARACTERS)
        self.is_given = bool(given)
        self._key = given.encode() or secret_key(state_dir, _KEY_NAME)

    def derive(self, name: str) -> bytes:
        return hmac.digest(self._key, name.encode(), "sha256")

    def join(self) -> None:
        """Come to have the store's key, and pass it on. Raises LostStateError, TimeoutError and the client's errors."""
        deadline, private = time.monotonic() + _WAIT_SECONDS, None
        while (in_use := self._claim()) != self._fingerprint:
            if self.is_given or in_use.startswith(_GIVEN):
                raise LostStateError(f"everyone who uses this store needs the same {SECRET_VARIABLE}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"no running proxy has passed on the store's key; set {SECRET_VARIABLE} everywhere")
            if private is None:
                private = X25519PrivateKey.generate()
                self._server.sadd(_ASKING, private.public_key().public_bytes_raw())
            time.sleep(0.05)
            self._collect(private)
        if self._resident and not self.is_given:
            self._server.expire(_IN_USE, _LEASE_SECONDS)
            self._answer()

    def leave(self) -> None:
        """Spare a successor the wait. Any proxy that remains claims the key again."""
        if self._resident and not self.is_given:
            self._server.delete(_IN_USE)

    @property
    def _fingerprint(self) -> bytes:
        return (_GIVEN if self.is_given else b"") + self.derive("fingerprint").hex().encode()

    def _claim(self) -> bytes:
        """The fingerprint of the key in use, which is ours if there was none."""
        with self._server.pipeline() as batch:
            if self.is_given or self._resident:
                batch.set(_IN_USE, self._fingerprint, nx=True, ex=None if self.is_given else _LEASE_SECONDS)
            return batch.get(_IN_USE).execute()[-1] or self._fingerprint

    def _answer(self) -> None:
        for public in self._server.spop(_ASKING, 100):
            if len(public) == _PUBLIC_BYTES:
                private = X25519PrivateKey.generate()
                wrapped = _wrapper(private, public).encrypt(_NONCE, self._key, None)
                answer = private.public_key().public_bytes_raw() + wrapped
                self._server.set(_ANSWER + public.hex(), answer, ex=_LEASE_SECONDS)

    def _collect(self, private: X25519PrivateKey) -> None:
        if answer := self._server.getdel(_ANSWER + private.public_key().public_bytes_raw().hex()):
            try:
                self._key = _wrapper(private, answer[:_PUBLIC_BYTES]).decrypt(_NONCE, answer[_PUBLIC_BYTES:], None)
            except (InvalidTag, ValueError) as error:
                raise LostStateError("the store's key arrived damaged") from error
            with tempfile.NamedTemporaryFile(dir=self._state_dir, delete=False) as draft:
                draft.write(self._key)
            Path(draft.name).replace(self._state_dir / f"{_KEY_NAME}.key")


def _wrapper(private: X25519PrivateKey, public: bytes) -> AESGCM:
    return AESGCM(hmac.digest(private.exchange(X25519PublicKey.from_public_bytes(public)), b"store key", "sha256"))
