"""What a program that plainview starts behind the proxy is given, and what is kept from it."""

import os
from pathlib import Path

import certifi

from plainview.policy import Policy

_OWN_SECRETS = ("PLAINVIEW_STORE", "PLAINVIEW_SECRET", "PLAINVIEW_ADMIN_TOKEN", "PLAINVIEW_UPSTREAM_PROXY")


def write_ca_bundle(folder: Path, ca: Path) -> Path:
    """The usual roots stay, since a runner such as uvx reads the same variable when it downloads a program."""
    roots = Path(os.environ.get("SSL_CERT_FILE", ""))
    bundle = folder / "roots.pem"
    bundle.write_bytes(ca.read_bytes() + b"\n" + (roots if roots.is_file() else Path(certifi.where())).read_bytes())
    return bundle


def without_secrets(policy: Policy) -> dict[str, str]:
    """The environment, less brokered secrets and plainview's own, under whatever name they stand."""
    names = [credential.from_env for credential in policy.credentials]
    names += [policy.notify.webhook_from_env, policy.notify.secret_from_env, *_OWN_SECRETS]
    secrets = {os.environ.get(name, "").strip() for name in names if name} - {""}
    return {name: value for name, value in os.environ.items() if value.strip() not in secrets}


def secret_files(policy: Policy) -> list[Path]:
    own = [os.environ.get(name) for name in ("PLAINVIEW_CA_KEY", "PLAINVIEW_SECRET_FILE", "PLAINVIEW_ADMIN_TOKEN_FILE")]
    return [Path(file) for file in (*own, *(credential.from_file for credential in policy.credentials)) if file]
