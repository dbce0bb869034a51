"""A CA of the company's own, which all replicas can share."""

import contextlib
import datetime
import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from mitmproxy.options import CONF_BASENAME

from plainview.errors import PlainviewError
from plainview.proxy.ca.own import publish_ca
from plainview.system.state_dir import exclusive

_PEM = serialization.Encoding.PEM
_LENT, _IN_USE = "company-", "in-use"


@contextlib.contextmanager
def company_ca(state_dir: Path, certificate_file: Path, key_file: Path) -> Iterator[Path]:
    """Publish the certificate, and lend a folder that holds the pair as mitmproxy wants it. Raises PlainviewError."""
    certificates = _load_certificates(certificate_file)  # First, since one file may be named for both.
    key = _load_key(key_file)
    signer = next((one for one in certificates if one.public_key() == key.public_key()), None)
    if signer is None:
        raise PlainviewError(f"--ca-key {key_file} is not the key of a certificate in {certificate_file}")
    if fault := _fault(signer):
        raise PlainviewError(f"--ca-cert {certificate_file} {fault}")
    chain = b"".join(one.public_bytes(_PEM) for one in dict.fromkeys([signer, *certificates]))
    private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    publish_ca(state_dir, chain)
    (state_dir / "ca").mkdir(mode=0o700, exist_ok=True)
    with contextlib.ExitStack() as stack:
        with exclusive(state_dir, "ca"):
            _remove_abandoned(state_dir / "ca")
            lent = tempfile.TemporaryDirectory(prefix=_LENT, dir=state_dir / "ca", ignore_cleanup_errors=True)
            folder = Path(stack.enter_context(lent))
            fcntl.flock(stack.enter_context((folder / _IN_USE).open("w")), fcntl.LOCK_EX)
        (folder / f"{CONF_BASENAME}-ca.pem").write_bytes(private + chain)
        yield folder


def _remove_abandoned(parent: Path) -> None:
    """A proxy that is killed leaves its copy of the key."""
    for folder in parent.glob(f"{_LENT}*"):
        with contextlib.suppress(OSError), (folder / _IN_USE).open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)


def _load_key(file: Path) -> rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey:
    try:
        key = serialization.load_pem_private_key(_read(file, "--ca-key"), None)
    except TypeError as error:
        raise PlainviewError(f"--ca-key {file} has a passphrase; `openssl pkey` writes a copy without") from error
    except (ValueError, UnsupportedAlgorithm) as error:
        raise PlainviewError(f"--ca-key {file} holds no private key in PEM form") from error
    if not isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
        raise PlainviewError(f"--ca-key {file}: browsers accept only RSA and ECDSA keys")
    return key


def _load_certificates(file: Path) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(_read(file, "--ca-cert"))
    except ValueError as error:
        raise PlainviewError(f"--ca-cert {file} holds no certificate in PEM form") from error


def _read(file: Path, option: str) -> bytes:
    try:
        return file.expanduser().read_bytes()
    except OSError as error:
        raise PlainviewError(f"{option} {file}: {error.strerror}") from error


def _fault(certificate: x509.Certificate) -> str:
    extensions = [extension.value for extension in certificate.extensions]
    if not any(isinstance(value, x509.BasicConstraints) and value.ca for value in extensions):
        return "is not a CA: it lacks basicConstraints CA:TRUE"
    if any(isinstance(value, x509.KeyUsage) and not value.key_cert_sign for value in extensions):
        return "may not sign certificates: its keyUsage lacks keyCertSign"
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if not start <= datetime.datetime.now(datetime.UTC) <= end:
        return f"is valid only from {start:%Y-%m-%d} to {end:%Y-%m-%d}"
    return ""
