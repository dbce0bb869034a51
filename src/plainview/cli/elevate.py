"""`plainview elevate`."""

import re
from typing import Annotated

import typer

from plainview.cli.options import PolicyFile, StateDir, StoreUrl, TaskOption, owner_of
from plainview.cli.task import show_task
from plainview.errors import PlainviewError
from plainview.system.state_dir import DEFAULT_STATE_DIR

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"(\d+(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) ?")


def register(app: typer.Typer) -> None:
    app.command()(elevate)


def elevate(
    origins: Annotated[list[str] | None, typer.Argument(metavar="ORIGIN...", help="Where the task may act.")] = None,
    duration: Annotated[str, typer.Option("--for", metavar="TIME", help="How long it lasts: 90s, 10m, 1h30m.")] = "10m",
    budget: Annotated[int, typer.Option(min=1, metavar="N", help="How many actions it allows.")] = 50,
    kind: Annotated[list[str] | None, typer.Option("--kind", help="Send this sensitive kind without asking.")] = None,
    method: Annotated[list[str] | None, typer.Option("--method", help="Cover only this HTTP method.")] = None,
    path: Annotated[list[str] | None, typer.Option("--path", help="Cover only this path; * is a wildcard.")] = None,
    token: Annotated[bool, typer.Option("--token", help="Print it as a token for a host application.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="End all of the task's elevations.")] = False,
    task: TaskOption = None,
    policy: PolicyFile = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    store: StoreUrl = None,
) -> None:
    """Let a task act on some origins for a while. It applies to the running proxy at once."""
    from plainview.policy import load_policy
    from plainview.tasks.owner import new_elevation

    if revoke == bool(origins):
        raise PlainviewError("name the origins to elevate, or give --revoke alone")
    elevation = new_elevation(origins or (), _seconds(duration), budget, method or (), path or (), kind or ())
    known = load_policy(policy).actions.kinds
    if unknown := [name for name in elevation.kinds if name not in known]:
        raise PlainviewError(f"--kind {unknown[0]} is not one of {', '.join(known)}; for your own, give --policy")
    with owner_of(state_dir, store) as owner:
        if token and not revoke:
            print(owner.token(elevation, task))
        else:
            show_task(owner.revoke(task) if revoke else owner.elevate(elevation, task))


def _seconds(duration: str) -> float:
    text = duration.strip().lower()
    seconds = sum(float(number) * _UNITS[unit[0]] for number, unit in _PART.findall(text))
    if _PART.sub("", text) or not 0 < seconds <= 366 * _UNITS["d"]:
        raise PlainviewError(f"--for {duration}: give a time with its unit, such as 90s, 10m or 2h, up to a year")
    return seconds
