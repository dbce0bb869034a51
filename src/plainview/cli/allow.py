"""`plainview allow`."""

from typing import Annotated, Literal

import typer

from plainview.cli.options import PolicyFile, StateDir, StoreUrl, TaskOption, owner_of
from plainview.errors import PlainviewError
from plainview.system.state_dir import DEFAULT_STATE_DIR


def register(app: typer.Typer) -> None:
    app.command()(allow)


def allow(
    origins: Annotated[list[str] | None, typer.Argument(metavar="ORIGIN...", help="The origins to allow.")] = None,
    lasts: Annotated[
        Literal["task", "always"],
        typer.Option("--for", case_sensitive=False, help="How long it lasts. `always` edits the policy file."),
    ] = "task",
    act: Annotated[bool, typer.Option("--act", help="Also allow ordinary actions there.")] = False,
    kind: Annotated[list[str] | None, typer.Option("--kind", help="Also allow this sensitive kind there.")] = None,
    recipient: Annotated[
        list[str] | None, typer.Option("--recipient", help="A recipient or payee that those actions may name.")
    ] = None,
    read: Annotated[
        list[str] | None, typer.Option("--read", metavar="RULE", help="Treat `[METHOD] ORIGIN/PATH` as a read.")
    ] = None,
    line: Annotated[
        list[str] | None, typer.Option("--line", metavar="TOML", help="Add this line to the policy.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take back all that was allowed for the task.")] = False,
    task: TaskOption = None,
    policy: PolicyFile = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    store: StoreUrl = None,
) -> None:
    """Let the agent visit an origin, or do more there. It applies to the running proxy at once."""
    from plainview.policy.config.grants import toml_value
    from plainview.tasks.owner import new_grant
    from plainview.tasks.running import is_held
    from plainview.terminal import printable

    if (act or kind or recipient) and not origins:
        raise PlainviewError("--act, --kind and --recipient need the origin that they are for")
    if act or kind or recipient:
        lines = [new_grant(origin, act, kind or (), recipient or ()).line for origin in origins or ()]
    else:
        lines = [f"allow = [{toml_value(origin)}]" for origin in origins or ()]
    lines += [*(f"actions.reads = [{toml_value(rule)}]" for rule in read or ()), *(line or ())]
    if revoke == bool(lines):
        raise PlainviewError("name the origins to allow, or give --revoke alone")
    if policy and lasts == "task":
        raise PlainviewError("--policy names the file to edit, so it needs --for always")
    with owner_of(state_dir, store) as owner:
        if revoke:
            print(f"The task {owner.disallow(task).id} has only what its policy grants.")
            return
        where = owner.allow(lines, lasts, task, policy)
        folder = owner.audit.state_dir
        is_served = owner.store.remote or owner.task(task).login or is_held(folder, owner.meant(task), "proxy")
    print(printable(f"Added to {where}:"), *map(printable, lines), sep="\n  ")
    if not is_served:
        print(printable(f"No proxy is serving that task from {folder}. If one is running, give its --state-dir."))
