"""The certificates in the state folder: plainview's own CA, and the roots that origins are verified against."""

import hashlib
import os
from pathlib import Path

import certifi
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key

from plainview.errors import PlainviewError
from plainview.system.state_dir import CA_FILE, exclusive

# mitmproxy's name and size for a CA. Whoever starts a browser comes here too, and has no other use for mitmproxy.
_KEY_FILE, _CERTIFICATE_FILE, _KEY_BITS = "mitmproxy-ca.pem", "mitmproxy-ca-cert.pem", 2048


class DamagedCaError(PlainviewError, ValueError):
    """A file of plainview's own CA is missing, or is not what its name says."""


def prepare_ca(state_dir: Path) -> Path:
    """Create the CA if there is none, publish its certificate, and return the folder that holds its key."""
    folder = state_dir / "ca"
    with exclusive(state_dir, "ca"):
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / _KEY_FILE).exists():
            _create_ca(folder)
        publish_ca(state_dir, _checked_certificate(folder))
    return folder


def publish_ca(state_dir: Path, certificate: bytes) -> None:
    _replace(state_dir / CA_FILE, certificate)


def trusted_roots(state_dir: Path, upstream_ca: Path) -> Path:
    """A bundle of the usual roots and the owner's, since mitmproxy takes only one or the other."""
    try:
        extra = x509.load_pem_x509_certificates(upstream_ca.read_bytes())
    except OSError as error:
        raise PlainviewError(f"--upstream-ca {upstream_ca}: {error.strerror}") from error
    except ValueError as error:
        raise PlainviewError(f"--upstream-ca {upstream_ca}: holds no certificate in PEM form") from error
    roots = b"\n".join([Path(certifi.where()).read_bytes(), *(root.public_bytes(Encoding.PEM) for root in extra)])
    bundle = state_dir / "ca" / f"roots-{hashlib.sha256(roots).hexdigest()[:16]}.pem"
    _replace(bundle, roots)
    return bundle


def _checked_certificate(folder: Path) -> bytes:
    """With a damaged CA mitmproxy would listen all the same."""
    try:
        pair, certificate = ((folder / name).read_bytes() for name in (_KEY_FILE, _CERTIFICATE_FILE))
        load_pem_private_key(pair, None, unsafe_skip_rsa_key_validation=True)
        for content in (pair, certificate):
            x509.load_pem_x509_certificate(content)
    except (FileNotFoundError, ValueError, TypeError) as error:
        renew = f"delete that folder to have a new one made, and give clients the new {CA_FILE}"
        raise DamagedCaError(f"the CA in {folder} is damaged; {renew}") from error
    return certificate


def _create_ca(folder: Path) -> None:
    """The key comes last, so that a start that is killed, or finds the disk full, leaves no half of a CA."""
    from mitmproxy import certs

    draft = folder / "draft"
    certs.CertStore.create_store(draft, "mitmproxy", _KEY_BITS, organization="plainview", cn="plainview CA")
    for file in sorted(draft.iterdir(), key=lambda file: file.name == _KEY_FILE):
        file.replace(folder / file.name)
    draft.rmdir()


def _replace(file: Path, content: bytes) -> None:
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(file)
