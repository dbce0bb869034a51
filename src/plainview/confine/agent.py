"""Starts the proxy, and an agent that can reach nothing else."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import plainview
from plainview.children.inherited import secret_files, without_secrets, write_ca_bundle
from plainview.children.proxy_process import ProxyProcess
from plainview.confine.sandbox import PROXY_PORT, find_bubblewrap, run_confined
from plainview.confine.view import View
from plainview.policy import Policy
from plainview.policy.addresses import classify_address
from plainview.policy.origins import is_address
from plainview.policy.patterns import OriginPattern
from plainview.state import DEFAULT_STATE_DIR

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
_CA_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
)
# The rest of ~/.cache is emptied.
_BROWSER_CACHES = ("ms-playwright", "puppeteer", "selenium")


def run_agent(
    command: Sequence[str], proxy: ProxyProcess, policy: Policy, policy_file: Path | None, writable: Sequence[Path]
) -> int:
    """The command's exit status. Raises PlainviewError, with nothing run, if it can't be confined."""
    writable, inherited = [Path.cwd(), *writable], without_secrets(policy)
    _stop_searching(writable)
    bubblewrap = find_bubblewrap()
    with proxy, tempfile.TemporaryDirectory(prefix="plainview-run-") as folder:
        bundle = write_ca_bundle(Path(folder), proxy.ca)
        # The proxy starts workers from this code as it goes, outside the sandbox.
        code = [Path(plainview.__file__).parent, Path(sys.prefix), Path(sys.base_prefix)]
        browsers = [Path.home() / ".cache" / name for name in _BROWSER_CACHES]
        view = View(
            writable=writable,
            protected=[*code, *browsers, bundle, *filter(None, [policy_file])],
            hidden=[proxy.state_dir, DEFAULT_STATE_DIR, *secret_files(policy)],
            imported=[Path(entry) for entry in sys.path],
        )
        return run_confined(bubblewrap, command, view, inherited | _environment(policy, bundle), proxy.port)


def _stop_searching(writable: Sequence[Path]) -> None:
    """Keep this process and the proxy from finding a program or a module that the agent has left for them."""
    folders = [folder.resolve() for folder in writable if folder.resolve() != Path("/")]  # The view refuses that one.
    kept = [entry for entry in os.get_exec_path() if not any(map(Path(entry).resolve().is_relative_to, folders))]
    os.environ["PATH"] = os.pathsep.join(kept) or os.defpath
    if not sys.flags.safe_path:  # `python -m` puts the current folder first.
        del sys.path[0]


def _environment(policy: Policy, bundle: Path) -> dict[str, str]:
    # The sandbox has a loopback of its own, where an agent may start a browser. The machine's is reached by the proxy.
    direct = "" if any(map(_is_loopback, policy.allow)) else "localhost,127.0.0.1,::1"
    return (
        dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{PROXY_PORT}")
        | dict.fromkeys(("NO_PROXY", "no_proxy"), direct)
        | dict.fromkeys(_CA_VARIABLES, str(bundle))
        | {"NODE_USE_ENV_PROXY": "1", "TMPDIR": "/tmp"}
    )


def _is_loopback(pattern: str) -> bool:
    host = OriginPattern.parse(pattern).host
    return classify_address(host) == "loopback" if is_address(host) else host.rpartition(".")[2] == "localhost"
