"""`plainview audit`: read the log, check that it is whole, and ship it."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from plainview.cli.options import StateDir
from plainview.errors import PlainviewError
from plainview.system.state_dir import DEFAULT_STATE_DIR, STATE_DIR_VARIABLE
from plainview.terminal import plural, printable

_EXPORT_SECONDS = 2

StateDirs = Annotated[
    list[Path] | None,
    typer.Option("--state-dir", envvar=STATE_DIR_VARIABLE, metavar="DIR", help="Repeat it for each replica."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON lines.")]


def register(app: typer.Typer) -> None:
    audit = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Read, verify and ship the audit log.")
    for command in (show, verify, checkpoint, copy, export):
        audit.command()(command)
    app.add_typer(audit, name="audit")


@contextmanager
def file_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PlainviewError(f"{error.filename or 'the audit log'}: {error.strerror or error}") from error


def log_folders(state_dirs: list[Path] | None) -> list[Path]:
    """Each once. Raises PlainviewError if one has no log."""
    from plainview.audit.format import LOG_FILE, archives

    folders = list(dict.fromkeys(folder.expanduser().resolve() for folder in state_dirs or [DEFAULT_STATE_DIR]))
    for folder in folders:
        if not ((folder / LOG_FILE).exists() or archives(folder)):
            raise PlainviewError(f"there is no audit log in {folder}; give the proxy's folder with --state-dir")
    return folders


def show(
    state_dirs: StateDirs = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="Only this task, and what followed each flag.")] = None,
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

    colour = terminal.wants_colour(sys.stdout)
    found, story = False, Story()
    with file_errors():
        for entry in select(log_folders(state_dirs), Selection(task, url, event or (), blocked, flagged), last, follow):
            found = True
            story.add(entry)
            terminal.show(json.dumps(entry) if as_json else render(entry, colour=colour, date=True), sys.stdout)
    if task and not (as_json or blocked or flagged or url or event or last):
        for line in story.lines():
            terminal.show(line, sys.stdout)
    if not (found or as_json):
        print("No entries match.", file=sys.stderr)


def verify(
    state_dirs: StateDirs = None,
    public_keys: Annotated[
        list[Path] | None,
        typer.Option("--public-key", metavar="FILE", help="Trust only this audit.pub. One for each log."),
    ] = None,
    checkpoints: Annotated[
        list[Path] | None,
        typer.Option("--checkpoint", metavar="FILE", help="The log must hold what this signed. One for each log."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Exit 1, and say where, if a log was edited, cut short or deleted."""
    from dataclasses import asdict

    from plainview.audit import signing, verification

    folders, are_intact = state_dirs or [DEFAULT_STATE_DIR], True
    keys, kept = _one_each("--public-key", public_keys, folders), _one_each("--checkpoint", checkpoints, folders)
    for folder, key, last in zip(folders, keys, kept, strict=True):
        with file_errors():
            trusted = signing.read_public_key(key) if key else None
            report = verification.verify(folder, trusted, signing.read_checkpoint(last) if last else None)
        are_intact &= not report.problems
        name = printable(f"The audit log in {folder}") if len(folders) > 1 else "The audit log"
        if as_json:
            print(json.dumps({"state_dir": str(folder), "intact": not report.problems, **asdict(report)}))
        elif report.problems:
            more = [f"and {report.more_problems:,} more"] if report.more_problems else []
            print(f"{name} does not verify:", *map(printable, report.problems + more), sep="\n  ")
        else:
            pruned = f"; the {report.first - 1:,} before them were pruned" if report.first > 1 else ""
            print(f"{name} is intact: {plural(report.entries, 'entry', 'entries')}{pruned}.")
    raise typer.Exit(0 if are_intact else 1)


def _one_each(option: str, files: list[Path] | None, folders: list[Path]) -> Sequence[Path | None]:
    if files and len(files) != len(folders):
        raise PlainviewError(f"give {option} once for each --state-dir, in the same order")
    return files or [None] * len(folders)


def checkpoint(state_dir: StateDir = DEFAULT_STATE_DIR) -> None:
    """Sign the log as it stands, and print the checkpoint, to be kept elsewhere."""
    from plainview.audit import AuditLog

    with file_errors():
        log_folders([state_dir])
        with AuditLog(state_dir) as log:
            print(json.dumps(log.checkpoint()))


def copy(
    folder: Annotated[Path, typer.Argument(metavar="COPY", help="A folder outside the state folder.")],
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Sign the log, and bring a copy of it up to date. The copy holds no key but the public one."""
    from plainview.audit import AuditLog
    from plainview.audit.shipping.copying import Copy

    with file_errors():
        log_folders([state_dir])
        with AuditLog(state_dir) as log:
            last = Copy(log, state_dir, folder).update()
    print(printable(f"{folder} has the log up to entry {last:,}."))


def export(
    state_dirs: StateDirs = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="An OTLP/HTTP collector. By default the OTEL_* variables name it.")
    ] = None,
    cursor: Annotated[Path, typer.Option(metavar="FILE", help="Remembers what has been sent.")] = Path(
        "otlp-cursor.json"
    ),
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on sending new entries.")] = False,
) -> None:
    """Send the new entries of a log, or of a copy, to an OpenTelemetry collector."""
    try:
        from plainview.audit.shipping.otlp import Export, NotTakenError
    except ImportError as error:
        raise PlainviewError("this needs OpenTelemetry; run: pip install 'plainview[otlp]'") from error

    sent = 0
    with file_errors():
        folders, sending = log_folders(state_dirs), Export(endpoint, cursor)
        while True:
            try:
                sent += sum(count for folder in folders for count in sending.send_new(folder))
            except NotTakenError as error:
                if not follow:
                    raise
                print(printable(f"plainview: {error}; it will be sent again"), file=sys.stderr)
            if not follow:
                break
            time.sleep(_EXPORT_SECONDS)
    print(f"Sent {plural(sent, 'entry', 'entries')}.")
