"""The proxy that the environment names. plainview never goes through it unasked, as it could then check no address."""

import os
from collections.abc import Container
from urllib.parse import urlsplit

PROXY_VARIABLES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def ignored_proxy_advice(own_ports: Container[int]) -> str:
    """Empty if there is none but plainview itself, as when one shell starts both it and the agent."""
    for name in PROXY_VARIABLES:
        if (url := os.environ.get(name, "").strip()) and not is_own_address(url, own_ports):
            return (
                f"{name} is set, but plainview connects directly. If this network needs that proxy, "
                f'start plainview with --upstream-proxy "${name}", or set PLAINVIEW_UPSTREAM_PROXY.'
            )
    return ""


def is_own_address(url: str, own_ports: Container[int]) -> bool:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        return parts.hostname in _THIS_MACHINE and parts.port in own_ports
    except ValueError:
        return False
