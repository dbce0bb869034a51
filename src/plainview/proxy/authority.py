"""The certificates in the state folder: plainview's own CA, and the roots that origins are verified against."""

import hashlib
import os
from pathlib import Path

import certifi
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from mitmproxy import certs
from mitmproxy.options import CONF_BASENAME, KEY_SIZE

from plainview.errors import PlainviewError
from plainview.state import CA_FILE, exclusive


def prepare_ca(state_dir: Path) -> Path:
    """Create the CA if there is none, publish its certificate, and return the folder that holds its key."""
    folder = state_dir / "ca"
    with exclusive(state_dir, "ca"):
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / f"{CONF_BASENAME}-ca.pem").exists():
            _create_ca(folder)
        publish_ca(state_dir, (folder / f"{CONF_BASENAME}-ca-cert.pem").read_bytes())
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


def _create_ca(folder: Path) -> None:
    """The key comes last, so that a start that is killed, or finds the disk full, leaves no half of a CA."""
    draft = folder / "draft"
    certs.CertStore.create_store(draft, CONF_BASENAME, KEY_SIZE, organization="plainview", cn="plainview CA")
    for file in sorted(draft.iterdir(), key=lambda file: file.name == f"{CONF_BASENAME}-ca.pem"):
        file.replace(folder / file.name)
    draft.rmdir()


def _replace(file: Path, content: bytes) -> None:
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(file)
