"""`plainview why`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from plainview.cli.audit import StateDirs, file_errors, log_folders
from plainview.cli.options import AsJson


def register(app: typer.Typer) -> None:
    app.command()(why)


def why(
    wanted: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="An id from `audit show`, an entry's number or an approval's id."),
    ] = None,
    state_dirs: StateDirs = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="The latest action of this task.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Print every page that was kept, whole.")] = False,
    as_json: AsJson = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it as one HTML file.")] = None,
) -> None:
    """Show what the agent had read, what it sent and who approved it, for the latest action or the one named."""
    from plainview import terminal
    from plainview.audit.why import wording
    from plainview.audit.why.account import account_of

    with file_errors():
        account = account_of(log_folders(state_dirs), wanted, task)
    if html:
        from plainview.audit.html_file import write_html

        filters = {"line": lambda text: terminal.printable(str(text)), "when": wording.when}
        values = {"account": account, "title": wording.TITLES[account["outcome"]][0], "rows": wording.rows(account)}
        write_html(html.expanduser(), "plainview.audit", "why.html", filters, **values)
    if as_json:
        print(json.dumps(account))
    elif html:
        terminal.show(terminal.printable(f"Report: {html}"), sys.stdout)
    else:
        colour = terminal.wants_colour(sys.stdout)
        terminal.show("\n".join(wording.lines(account, full=full, colour=colour)), sys.stdout)
