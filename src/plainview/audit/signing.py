"""Ed25519 checkpoints. Each signs the hash of the entry before it, and so everything up to there."""

import base64
import contextlib
import hashlib
import json
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from plainview.audit.format import Entry
from plainview.errors import PlainviewError


def signing_key(key: bytes) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(hashlib.blake2b(b"checkpoints", key=key, digest_size=32).digest())


def chain_name(public_key: Ed25519PublicKey) -> str:
    return hashlib.sha256(public_key.public_bytes_raw()).hexdigest()[:16]


def to_pem(public_key: Ed25519PublicKey) -> bytes:
    return public_key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)


def read_public_key(file: Path) -> Ed25519PublicKey:
    with contextlib.suppress(ValueError, UnsupportedAlgorithm):
        public_key = serialization.load_pem_public_key(file.read_text("utf-8-sig").encode())
        if isinstance(public_key, Ed25519PublicKey):
            return public_key
    raise PlainviewError(f"{file} is not an Ed25519 public key in PEM form; use a copy of the log's audit.pub")


def read_checkpoint(file: Path) -> Entry:
    with contextlib.suppress(ValueError, RecursionError):
        checkpoint = json.loads(file.read_bytes())
        if isinstance(checkpoint, dict) and "ed25519" in checkpoint:
            return checkpoint
    raise PlainviewError(f"{file} is not one checkpoint, as `plainview audit checkpoint` prints it")


def _message(seq: object, digest: object, time: object) -> bytes:
    return f"plainview audit checkpoint 1\n{seq}\n{digest}\n{time}\n".encode()


def checkpoint_fields(private_key: Ed25519PrivateKey, seq: int, digest: str, time: str) -> Entry:
    signature = base64.b64encode(private_key.sign(_message(seq, digest, time))).decode()
    return {"through": seq, "through_hash": digest, "signed": time, "ed25519": signature}


def is_signed(public_key: Ed25519PublicKey, checkpoint: Entry) -> bool:
    try:
        message = _message(checkpoint["through"], checkpoint["through_hash"], checkpoint["signed"])
        public_key.verify(base64.b64decode(checkpoint["ed25519"], validate=True), message)
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return isinstance(checkpoint["through"], int)
