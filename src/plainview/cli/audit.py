"""`plainview audit`: read the log, and check that it is whole."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from plainview.cli.options import StateDir
from plainview.errors import PlainviewError
from plainview.state import DEFAULT_STATE_DIR, STATE_DIR_VARIABLE
from plainview.terminal import plural, printable

StateDirs = Annotated[
    list[Path] | None,
    typer.Option("--state-dir", envvar=STATE_DIR_VARIABLE, metavar="DIR", help="Repeat it to merge replicas."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON lines.")]


def register(app: typer.Typer) -> None:
    audit = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Read and verify the audit log.")
    for command in (show, verify, checkpoint):
        audit.command()(command)
    app.add_typer(audit, name="audit")


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PlainviewError(f"{error.filename or 'the audit log'}: {error.strerror or error}") from error


def _require_log(state_dir: Path) -> None:
    from plainview.audit.format import LOG_FILE, archives

    folder = state_dir.expanduser()
    if not ((folder / LOG_FILE).exists() or archives(folder)):
        raise PlainviewError(f"there is no audit log in {state_dir}; give the proxy's folder with --state-dir")


def show(
    state_dirs: StateDirs = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="Only this task, with its story at the end.")] = None,
    blocked: Annotated[bool, typer.Option("--blocked", help="Only refusals.")] = False,
    flagged: Annotated[bool, typer.Option("--flagged", help="Only entries with a risk of 3 or more.")] = False,
    url: Annotated[str, typer.Option("--url", metavar="TEXT", help="Only URLs that contain this.")] = "",
    event: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this type of entry.")] = None,
    last: Annotated[int | None, typer.Option(metavar="N", min=0, help="Only the last N that match.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing new entries.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print what was requested, refused, withheld and flagged."""
    from plainview import terminal
    from plainview.audit.lines import render
    from plainview.audit.selection import Selection, select
    from plainview.audit.story import Story

    folders = list(dict.fromkeys(folder.expanduser().resolve() for folder in state_dirs or [DEFAULT_STATE_DIR]))
    colour = terminal.wants_colour(sys.stdout)
    found, story = False, Story()
    with _file_errors():
        for folder in folders:
            _require_log(folder)
        for entry in select(folders, Selection(task, url, event or (), blocked, flagged), last, follow):
            found = True
            story.add(entry)
            terminal.show(json.dumps(entry) if as_json else render(entry, colour=colour, date=True), sys.stdout)
    if task and not (as_json or blocked or flagged or url or event or last):
        for line in story.lines():
            terminal.show(line, sys.stdout)
    if not (found or as_json):
        print("No entries match.", file=sys.stderr)


def verify(
    state_dir: StateDir = DEFAULT_STATE_DIR,
    public_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Trust only this audit.pub.")] = None,
    kept: Annotated[
        Path | None, typer.Option("--checkpoint", metavar="FILE", help="The log must hold what this checkpoint signed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Exit 1, and say where, if the log was edited, cut short or deleted."""
    from dataclasses import asdict

    from plainview.audit import signing, verification

    with _file_errors():
        trusted = signing.read_public_key(public_key) if public_key else None
        report = verification.verify(state_dir, trusted, signing.read_checkpoint(kept) if kept else None)
    if as_json:
        print(json.dumps({"intact": not report.problems, **asdict(report)}))
    elif report.problems:
        more = [f"and {report.more_problems:,} more"] if report.more_problems else []
        print("The audit log does not verify:", *map(printable, report.problems + more), sep="\n  ")
    else:
        pruned = f"; the {report.first - 1:,} before them were pruned" if report.first > 1 else ""
        print(f"The audit log is intact: {plural(report.entries, 'entry', 'entries')}{pruned}.")
    raise typer.Exit(1 if report.problems else 0)


def checkpoint(state_dir: StateDir = DEFAULT_STATE_DIR) -> None:
    """Sign the log as it stands, and print the checkpoint, to be kept elsewhere."""
    from plainview.audit import AuditLog

    with _file_errors():
        _require_log(state_dir)
        with AuditLog(state_dir) as log:
            print(json.dumps(log.checkpoint()))
