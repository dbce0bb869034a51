"""How state is encrypted where it is stored: AES-GCM, behind a random nonce."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12


def encrypt(key: bytes, data: bytes, place: str = "") -> bytes:
    """The result is bound to `place`, so that it can't be moved to another."""
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, data, place.encode())


def decrypt(key: bytes, stored: bytes, place: str = "") -> bytes:
    """Raises ValueError if it is damaged, or has another key or place."""
    try:
        return AESGCM(key).decrypt(stored[:_NONCE_BYTES], stored[_NONCE_BYTES:], place.encode())
    except InvalidTag as error:
        raise ValueError("it can't be decrypted") from error
