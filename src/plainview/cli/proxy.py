"""`plainview proxy`."""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated, Any

import typer

from plainview.cli.options import ExtraOptions, ProxyOptions, port_option, with_groups
from plainview.errors import PlainviewError
from plainview.gateway import settings
from plainview.system.imports import loading, loading_variables

DEFAULT_PORT = 8080


def register(app: typer.Typer) -> None:
    app.command()(proxy)


def _seconds(help_text: str) -> Any:
    return typer.Option(min=0, metavar="SECONDS", help=help_text)


@with_groups
def proxy(
    port: Annotated[int, port_option("The proxy's port; 0 picks a free one.")] = DEFAULT_PORT,
    *,
    common: ProxyOptions,
    extra: ExtraOptions,
    listen: Annotated[
        str,
        typer.Option(
            envvar="PLAINVIEW_LISTEN",
            metavar="ADDRESS",
            help="Where to listen. Any address beyond loopback makes it a gateway.",
        ),
    ] = "127.0.0.1",
    gateway: Annotated[bool, typer.Option("--gateway", help="Be a gateway, even on loopback.")] = False,
    admin_port: Annotated[int, port_option("The port of a gateway's admin API.")] = settings.ADMIN_PORT,
    status_port: Annotated[
        int, port_option("The port of a gateway's health checks and metrics.")
    ] = settings.STATUS_PORT,
    drain_delay: Annotated[float, _seconds("How long a gateway goes on serving after SIGTERM.")] = settings.DRAIN_DELAY,
    drain_timeout: Annotated[
        float, _seconds("How long it then waits for requests in flight.")
    ] = settings.DRAIN_TIMEOUT,
    ca_cert: Annotated[
        Path | None,
        typer.Option(envvar="PLAINVIEW_CA_CERT", metavar="FILE", help="Sign certificates with this CA of your own."),
    ] = None,
    ca_key: Annotated[
        Path | None, typer.Option(envvar="PLAINVIEW_CA_KEY", metavar="FILE", help="That CA's private key.")
    ] = None,
    audit_copy: Annotated[
        Path | None,
        typer.Option(envvar="PLAINVIEW_AUDIT_COPY", metavar="DIR", help="Keep a signed copy of the audit log here."),
    ] = None,
    reserve_port: Annotated[list[int] | None, typer.Option(hidden=True)] = None,
    no_reload: Annotated[bool, typer.Option("--no-reload", hidden=True)] = False,
    client: Annotated[str, typer.Option(hidden=True)] = "",
    added: Annotated[str, typer.Option(hidden=True)] = "{}",
    until_eof: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run the proxy. By default it listens on loopback, allows no origin, and only reads."""
    import asyncio
    from ipaddress import ip_address

    from plainview.proxy.mitm.speed.startup import quick_imports
    from plainview.system.listening import listen_address

    host, fleet = listen_address(listen), None
    if gateway or not ip_address(host).is_loopback:
        fleet = settings.GatewaySettings(admin_port, status_port, drain_delay, drain_timeout)
        if extra.store:
            settings.require_shared_secret()
    if ca_key and not ca_cert:
        raise PlainviewError("--ca-key needs --ca-cert")

    start_workers_early()
    with quick_imports():
        from plainview.server import ProxyConfig, serve

    if until_eof:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    config = ProxyConfig(
        port=port,
        state_dir=common.state_dir,
        policy=common.policy,
        allow=common.allow or (),
        upstream_ca=common.upstream_ca,
        reserved_ports=reserve_port or (),
        observe=common.observe,
        reload=not no_reload,
        host=host,
        store=extra.store,
        gateway=fleet,
        upstream_proxy=extra.upstream_proxy,
        ca_cert=ca_cert,
        ca_key=ca_key,
        record=extra.record,
        audit_copy=audit_copy,
        client=client,
        added=json.loads(added),
    )
    asyncio.run(serve(config))


def start_workers_early() -> None:
    """They share the policy's modules with this process, and load the rest while it loads mitmproxy."""
    with loading(), loading_variables():
        from plainview.proxy.workers.starting import prepare_template

    prepare_template()


def _stop_with_parent() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
