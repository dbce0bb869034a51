"""The variables that lead a confined agent's programs to the proxy, and to its own home."""

from collections.abc import Mapping
from pathlib import Path

from plainview.confine.home import HOME, XDG_VARIABLES
from plainview.confine.known import Agent
from plainview.confine.sandbox import PROXY_PORT
from plainview.policy import Policy
from plainview.policy.addresses import address_without_lookup, classify_address
from plainview.policy.config.places import origin_in
from plainview.system.other_proxy import PROXY_VARIABLES

_CA_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "CONDA_SSL_VERIFY",
)


def agents_environment(inherited: Mapping[str, str], agent: Agent, policy: Policy, bundle: Path) -> dict[str, str]:
    proxy = f"http://127.0.0.1:{PROXY_PORT}"
    # The sandbox has a loopback of its own, where an agent may start a browser. The machine's is reached by the proxy.
    direct = "" if any(map(_is_loopback, policy.allow)) else "localhost,127.0.0.1,::1"
    # An npmrc overrides the usual variables, and npm reads its own in any case of letters.
    npm = {"npm_config_cafile": str(bundle), "npm_config_proxy": proxy, "npm_config_https_proxy": proxy}
    dropped = (*XDG_VARIABLES, agent.folder_variable, "GIT_CONFIG_GLOBAL")
    return (
        agent.variables
        | {name: value for name, value in inherited.items() if name not in dropped and name.lower() not in npm}
        | dict.fromkeys(PROXY_VARIABLES, proxy)
        | dict.fromkeys(("NO_PROXY", "no_proxy"), direct)
        | dict.fromkeys(_CA_VARIABLES, str(bundle))
        | npm
        | {"NODE_USE_ENV_PROXY": "1", "TMPDIR": "/tmp", "HOME": str(HOME)}
    )


def _is_loopback(place: str) -> bool:
    address = address_without_lookup(origin_in(place).host)
    return address is not None and classify_address(address) == "loopback"
