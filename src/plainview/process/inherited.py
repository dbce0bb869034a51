"""What a program that plainview starts behind the proxy is given, and what is kept from it."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # A program may be started before the policy's modules have loaded.
    from plainview.policy import Policy

_OWN_SECRETS = ("PLAINVIEW_STORE", "PLAINVIEW_SECRET", "PLAINVIEW_ADMIN_TOKEN", "PLAINVIEW_UPSTREAM_PROXY")


def write_ca_bundle(folder: Path, ca: Path) -> Path:
    """The usual roots stay, since a runner such as uvx reads the same variable when it downloads a program."""
    import certifi

    roots = Path(os.environ.get("SSL_CERT_FILE", ""))
    bundle = folder / "roots.pem"
    bundle.write_bytes(ca.read_bytes() + b"\n" + (roots if roots.is_file() else Path(certifi.where())).read_bytes())
    return bundle


def without_secrets(policy: "Policy | None") -> dict[str, str]:
    """The environment, less each variable that holds a brokered secret or one of plainview's own, even as a part."""
    values = [os.environ.get(name, "") for name in _OWN_SECRETS]
    if policy:
        from plainview.broker.keyring import load_keys

        names = [policy.notify.webhook_from_env, policy.notify.secret_from_env]
        values += [os.environ.get(name, "") for name in names if name]
        values += [key.value for key in load_keys(policy.credentials)]
    secrets = [re.compile(rf"(?<![^\W_]){re.escape(value.strip())}(?![^\W_])") for value in values if value.strip()]
    return {name: value for name, value in os.environ.items() if not any(each.search(value) for each in secrets)}


def secret_files(policy: "Policy") -> list[Path]:
    ca_key = os.environ.get("PLAINVIEW_CA_KEY") or os.environ.get("PLAINVIEW_CA_CERT")  # One file may hold both.
    own = [ca_key, *(os.environ.get(name) for name in ("PLAINVIEW_SECRET_FILE", "PLAINVIEW_ADMIN_TOKEN_FILE"))]
    return [Path(file) for file in (*own, *(credential.from_file for credential in policy.credentials)) if file]
