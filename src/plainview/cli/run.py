"""`plainview run`."""

import json
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from plainview.cli.options import ExtraOptions, ProxyOptions, with_groups

# The agent succeeded, or a person stopped it.
_ORDINARY_ENDS = (0, *(128 + number for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)))


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_interspersed_args": False})(run)


@with_groups
def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The command that starts the agent.")],
    *,
    common: ProxyOptions,
    extra: ExtraOptions,
    writable: Annotated[
        list[Path] | None,
        typer.Option(exists=True, metavar="PATH", help="Let it write here, as well as in the current folder."),
    ] = None,
    share: Annotated[
        list[Path] | None,
        typer.Option(exists=True, metavar="PATH", help="Let it read this part of your home folder."),
    ] = None,
) -> None:
    """Run any agent on Linux, in a sandbox whose only way out is the proxy.

    Without --policy, claude, codex and gemini get the policy for coding.
    """
    from plainview.confine.agent import run_agent
    from plainview.confine.plan import Plan, shipped_policy, stop_searching
    from plainview.confine.sandbox import find_bubblewrap
    from plainview.policy import Policy, load_policy
    from plainview.policy.explain.warnings import warnings_for
    from plainview.process.proxy_process import ProxyProcess
    from plainview.system.state_dir import policy_to_load
    from plainview.tasks.starts import task_for_start

    state_dir, policy, allow, upstream_ca, observe = common
    obeyed, written = [file for file in (policy, upstream_ca) if file], [extra.record] if extra.record else []
    plan = Plan(command, writable or (), share or (), obeyed, written)
    path = stop_searching(plan)
    bubblewrap = find_bubblewrap()

    def load(keys: dict[str, list[Any]]) -> Policy:
        return load_policy(policy_to_load(policy, state_dir), allow or (), added=keys)

    added = {} if policy else shipped_policy(plan, load, _tell)
    rules = load(added)
    for warning in warnings_for(rules) if added else ():  # Such as a missing key, on which an agent may just hang.
        _tell(warning)
    # An editor that replaces the policy file lifts its read-only mount, and the agent could then write it.
    arguments = ["--no-reload", "--client=shell", f"--added={json.dumps(added)}", *(["--observe"] if observe else [])]
    arguments += [f"--record={file}" for file in written]
    with task_for_start(state_dir, extra.store, f"run {Path(command[0]).name}") as start:
        # These URLs may hold passwords, which a command line would show to every user.
        given = {
            "TASK_ID": start.task_id,
            "PLAINVIEW_STORE": extra.store,
            "PLAINVIEW_UPSTREAM_PROXY": extra.upstream_proxy,
        }
        variables = {name: value for name, value in given.items() if value}
        proxy = ProxyProcess(
            state_dir, policy, allow or (), upstream_ca, on_event=_show, arguments=arguments, variables=variables
        )
        status = run_agent(bubblewrap, plan, proxy, rules, path, _tell)
        if status in _ORDINARY_ENDS:
            start.finish()
    raise typer.Exit(status)


def _tell(text: str) -> None:
    from plainview.terminal import printable, show

    show(f"plainview: {printable(text)}", sys.stderr)


def _show(event: dict[str, Any]) -> None:
    """Standard output is the command's own."""
    from plainview.audit.lines import render
    from plainview.terminal import show, wants_colour

    if event["event"] != "listening":
        show(render(event, colour=wants_colour(sys.stderr)), sys.stderr)
