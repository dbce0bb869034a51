"""`plainview proxy`."""

import os
import signal
import sys
import threading
from typing import Annotated

import typer

from plainview.cli.options import Allow, Observe, PolicyFile, StateDir, UpstreamCa
from plainview.state import DEFAULT_STATE_DIR

DEFAULT_PORT = 8080


def register(app: typer.Typer) -> None:
    app.command()(proxy)


def proxy(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free port.")] = DEFAULT_PORT,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    policy: PolicyFile = None,
    allow: Allow = None,
    upstream_ca: UpstreamCa = None,
    observe: Observe = False,
    reserve_port: Annotated[list[int] | None, typer.Option(hidden=True)] = None,
    until_eof: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run the proxy on loopback. By default it allows no origin, and only reads."""
    import asyncio

    from plainview.proxy.server import ProxyConfig, serve

    if until_eof:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    asyncio.run(serve(ProxyConfig(port, state_dir, policy, allow or (), upstream_ca, reserve_port or (), observe)))


def _stop_with_parent() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
