"""Ed25519 checkpoints. Each signs the hash of the entry before it, and so everything up to there."""

import base64
import hashlib

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from plainview.audit.format import Entry


def signing_key(key: bytes) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(hashlib.blake2b(b"checkpoints", key=key, digest_size=32).digest())


def chain_name(public_key: Ed25519PublicKey) -> str:
    return hashlib.sha256(public_key.public_bytes_raw()).hexdigest()[:16]


def to_pem(public_key: Ed25519PublicKey) -> bytes:
    return public_key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)


def from_pem(pem: bytes) -> Ed25519PublicKey | None:
    try:
        public_key = serialization.load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        return None
    return public_key if isinstance(public_key, Ed25519PublicKey) else None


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
