"""`plainview approvals`."""

import json
from typing import Annotated, Literal

import typer

from plainview.cli.options import AsJson, StateDir, StoreUrl, owner_of
from plainview.system.state_dir import DEFAULT_STATE_DIR

ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="As `plainview approvals list` shows it.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="See and answer the requests that are held.")
    group.command("list")(list_held)
    for command in (approve, deny, pause, watch):
        group.command()(command)
    app.add_typer(group, name="approvals")


def list_held(state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None, as_json: AsJson = False) -> None:
    """Show the requests that wait for an answer, oldest first."""
    from plainview.console.prompt import say, show_held
    from plainview.tasks.held import held_facts

    with owner_of(state_dir, store) as owner:
        waiting = owner.approvals.pending()
    if as_json:
        print(json.dumps([held_facts(held) for held in waiting]))
        return
    for held in waiting:
        show_held(held)
    say("Answer with: plainview approvals approve|deny|pause ID" if waiting else "No request is waiting.")


def approve(
    approval_id: ApprovalId,
    lasts: Annotated[
        Literal["once", "task", "always"],
        typer.Option("--for", case_sensitive=False, help="How long the answer lasts. `always` edits the policy file."),
    ] = "once",
    state_dir: StateDir = DEFAULT_STATE_DIR,
    store: StoreUrl = None,
) -> None:
    """Let this request through: exactly once, or with others like it for the task or always."""
    from plainview.console.prompt import answer

    with owner_of(state_dir, store) as owner:
        answer(owner, state_dir, approval_id, "approve", lasts)


def deny(approval_id: ApprovalId, state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None) -> None:
    """Refuse this request. The task goes on."""
    from plainview.console.prompt import answer

    with owner_of(state_dir, store) as owner:
        answer(owner, state_dir, approval_id, "deny")


def pause(approval_id: ApprovalId, state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None) -> None:
    """Pause and review: refuse this request, stop its task, and show the task's log."""
    from plainview.console.prompt import answer

    with owner_of(state_dir, store) as owner:
        answer(owner, state_dir, approval_id, "pause")


def watch(state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None, as_json: AsJson = False) -> None:
    """Show requests as they are held. At a terminal, ask for an answer to each."""
    import contextlib
    import sys

    from plainview.console.prompt import ask_about_each, print_each

    with owner_of(state_dir, store) as owner, contextlib.suppress(KeyboardInterrupt, EOFError):
        if sys.stdin.isatty() and sys.stdout.isatty() and not as_json:
            ask_about_each(owner, state_dir)
        else:
            print_each(owner, as_json)
