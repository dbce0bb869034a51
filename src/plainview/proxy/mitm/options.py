"""The mitmproxy options that plainview's promises rest on."""

from typing import Any

# Stock defaults that would dial before the verdict, relay raw bytes, copy the origin's names or answer for mitm.it.
REQUIRED: dict[str, Any] = {
    "connection_strategy": "lazy",
    "rawtcp": False,
    "upstream_cert": False,
    "onboarding": False,
}

# Each of these, once changed from its default, takes traffic around the stages or weakens TLS.
FORBIDDEN = (
    "allow_hosts",
    "body_size_limit",
    "emudhra",
    "emudhra_old",
    "ignore_hosts",
    "map_local",
    "map_remote",
    "modify_body",
    "modify_headers",
    "server_replay",
    "ssl_insecure",
    "stream_large_bodies",
    "tcp_hosts",
    "udp_hosts",
    "upstream_auth",
    "validate_inbound_headers",
)
