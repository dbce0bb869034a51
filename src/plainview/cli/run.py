"""`plainview run`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from plainview.cli.options import ProxyOptions, with_groups


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_interspersed_args": False})(run)


@with_groups
def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    *,
    common: ProxyOptions,
    writable: Annotated[
        list[Path] | None,
        typer.Option(exists=True, metavar="PATH", help="Let it write here, as well as in the current folder."),
    ] = None,
) -> None:
    """Run any agent on Linux, in a sandbox whose only way out is the proxy."""
    from plainview.children.proxy_process import ProxyProcess
    from plainview.confine.agent import run_agent
    from plainview.policy import load_policy

    state_dir, policy, allow, upstream_ca, observe = common
    # An editor that replaces the policy file lifts its read-only mount, and the agent could then write it.
    arguments = ["--no-reload", *(["--observe"] if observe else [])]
    proxy = ProxyProcess(state_dir, policy, allow or (), upstream_ca, on_event=_show, arguments=arguments)
    raise typer.Exit(run_agent(command, proxy, load_policy(policy, allow or ()), policy, writable or ()))


def _show(event: dict[str, Any]) -> None:
    """Standard output is the command's own."""
    from plainview.audit.lines import render
    from plainview.terminal import show, wants_colour

    if event["event"] != "listening":
        show(render(event, colour=wants_colour(sys.stderr)), sys.stderr)
