"""`plainview scan`: what the proxy would withhold and flag in files or texts."""

import json
import secrets
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from plainview.cli.options import PolicyFile
from plainview.errors import PlainviewError


def register(app: typer.Typer) -> None:
    app.command()(scan)


def scan(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Files, folders, or - for standard input.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line for each input.")] = False,
    jsonl: Annotated[bool, typer.Option("--jsonl", help='Read lines of {"text": ...}; implies --json.')] = False,
    kind: Annotated[
        str, typer.Option("--type", metavar="TYPE", help="A media type or an extension, in place of the name's.")
    ] = "",
    policy: PolicyFile = None,
    everything: Annotated[bool, typer.Option("--all", help="List every finding, in full.")] = False,
    cleaned: Annotated[
        bool, typer.Option("--cleaned", help="Print the cleaned document; the report goes to standard error.")
    ] = False,
) -> None:
    """Show what the proxy would withhold and flag. Exits 0 if clean, 1 if flagged, 2 on an error."""
    from plainview.system.imports import loading, loading_variables

    with loading(), loading_variables():
        import numpy  # noqa: F401

        from plainview.content.values import Settings
        from plainview.detect.values import ALERT_RISK
        from plainview.scan import inputs, report, results
        from plainview.system.allocator import keep_buffers
        from plainview.terminal import show, wants_colour

    keep_buffers()
    if not names and sys.stdin.isatty():
        raise PlainviewError("name a file or a folder to scan, or pipe a document in")
    names = names or [inputs.STDIN]
    if cleaned and (jsonl or len(names) > 1 or Path(names[0]).is_dir()):
        raise PlainviewError("--cleaned prints one document, so give it one file or standard input")
    settings = Settings()
    if policy:
        from plainview.policy import load_policy

        settings = load_policy(policy).content_settings()
    # Nobody is to open the seals of a cleaned document, so their key is thrown away.
    settings = replace(settings, seal_key=secrets.token_bytes(32))
    read = inputs.texts if jsonl else inputs.documents
    output = sys.stderr if cleaned else sys.stdout
    statuses: Counter[str] = Counter()
    for source in read(names, kind and inputs.content_type_of(kind)):
        result = results.scan(source, settings)
        statuses[result.status] += 1
        if as_json or jsonl:
            print(json.dumps(result.as_json()), file=output, flush=True)
        else:
            for line in report.describe(result, everything=everything, colour=wants_colour(output)):
                show(line, output)
        if cleaned and result.cleaned and not (settings.on_injection == "block" and result.risk >= ALERT_RISK):
            sys.stdout.buffer.write(result.cleaned.body)
    if not (as_json or jsonl) and (statuses.total() != 1 or statuses["skipped"]):
        print(report.summary(statuses), file=output)
    raise typer.Exit(2 if statuses["error"] else 1 if statuses["flagged"] else 0)
