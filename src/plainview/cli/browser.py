"""`plainview browser`: the proxy and a locked-down Chromium, for any CDP client to attach to."""

import contextlib
import json
import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from plainview.cli.options import ChromiumOptions, ExtraOptions, ProxyOptions, port_option, with_groups
from plainview.errors import PlainviewError

if TYPE_CHECKING:
    from plainview.browser.protected import Options

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def register(app: typer.Typer) -> None:
    app.command()(browser)


@with_groups
def browser(
    cdp_port: Annotated[int, port_option("The port for CDP clients; 0 picks a free one.")] = 9222,
    port: Annotated[int, port_option("The proxy's port; 0 picks a free one.")] = 0,
    *,
    common: ProxyOptions,
    extra: ExtraOptions,
    chromium: ChromiumOptions,
    gateway: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Use this gateway as TASK_ID, with TASK_PASSWORD, and start no proxy."),
    ] = None,
    gateway_ca: Annotated[str | None, typer.Option(metavar="FILE|URL", help="The gateway's CA certificate.")] = None,
) -> None:
    """Start the proxy and a throwaway Chromium behind it, and print the CDP URL."""
    from plainview.system.imports import loading

    with loading():
        from plainview.browser.protected import Options, protected_browser
        from plainview.process.spare import spare_process
        from plainview.tasks.starts import task_for_start

    for number in STOP_SIGNALS:
        signal.signal(number, _stop)
    options = Options(cdp_port=cdp_port) | chromium.for_launcher()
    if gateway:
        if common.policy or common.allow or common.upstream_ca or common.observe or extra.record or not gateway_ca:
            raise PlainviewError(
                "--gateway needs --gateway-ca, and takes no policy options and no --record: those are the gateway's"
            )
        _behind_gateway(gateway, gateway_ca, options)
        return
    options |= common.for_launcher() | extra.for_launcher() | Options(port=port, on_event=_show)
    with (
        spare_process() as spare,
        task_for_start(common.state_dir, extra.store, "browser") as start,
        protected_browser(options | Options(task=start.task_id), spare) as running,
    ):
        with contextlib.suppress(SystemExit):  # It was told to stop.
            _announce(running.cdp_url, running.chromium.ws_url, running.sandboxed)
            while running.proxy.running and running.chromium.running:
                time.sleep(0.2)
            if not running.proxy.running:
                raise PlainviewError("the proxy stopped, so the browser was closed")
            if running.chromium.crashed:
                raise PlainviewError("Chromium crashed, so the proxy was stopped")
        start.finish()


def _behind_gateway(url: str, ca: str, options: "Options") -> None:
    from plainview.browser.gateway import Gateway
    from plainview.browser.protected import start_behind
    from plainview.system.environment import secret_from_env

    task, password = (secret_from_env(name, "--gateway") for name in ("TASK_ID", "TASK_PASSWORD"))
    with start_behind(Gateway(url, ca, task, password), options) as (cdp_url, chromium, sandboxed):
        _announce(cdp_url, chromium.ws_url, sandboxed)
        while chromium.running:
            time.sleep(0.2)
        if chromium.crashed:
            raise PlainviewError("Chromium crashed")


def _stop(*_: object) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # A second signal must not cut the clean-up short.
    sys.exit(0)


def _announce(cdp_url: str, ws_url: str, sandboxed: bool) -> None:
    if sys.stdout.isatty():
        _write(f"The browser is ready. Attach your agent to {cdp_url} (CDP), and press Ctrl-C to stop.")
    else:
        _show({"event": "browser", "cdp_url": cdp_url, "ws_url": ws_url, "sandboxed": sandboxed})


def _show(event: dict[str, Any]) -> None:
    from plainview.audit.lines import render
    from plainview.console.address import find_link

    if not sys.stdout.isatty():
        _write(json.dumps(event))
    elif event["event"] == "listening":
        # The proxy wrote to a pipe, so it left out the console's token, which a person needs.
        _write(render(event | {"console": find_link(Path(event["state_dir"]), event["console"])}))
    else:
        _write(render(event))


def _write(line: str) -> None:
    print(line + "\n", end="", flush=True)  # One write, since the proxy's lines come from another thread.
