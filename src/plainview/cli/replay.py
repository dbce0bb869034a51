"""`plainview replay`."""

from pathlib import Path
from typing import Annotated

import typer

from plainview.cli.options import Allow, PolicyFile
from plainview.cli.proxy import DEFAULT_PORT, start_workers_early
from plainview.errors import PlainviewError


def register(app: typer.Typer) -> None:
    app.command()(replay)


def replay(
    capture: Annotated[
        Path, typer.Argument(metavar="CAPTURE", help="A HAR, flow, WARC, WACZ or trace.zip file, or -.")
    ],
    policy: PolicyFile = None,
    allow: Allow = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line for each exchange.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="List the exchanges that passed, too.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report, as one HTML file.")] = None,
    compare: Annotated[
        Path | None, typer.Option(metavar="OLD.toml", help="List only the verdicts that differ from this policy's.")
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Be a proxy that answers from the capture, offline.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="For --serve.")] = DEFAULT_PORT,
) -> None:
    """Judge captured traffic as the proxy would, offline. Exits 0 if clean, 1 if flagged or blocked, 2 on an error."""
    import rich.progress  # noqa: F401  (`loading` hides rich unless it is loaded)

    from plainview.proxy.mitm.speed.startup import quick_imports

    start_workers_early()
    with quick_imports():
        import asyncio

        from plainview.policy import load_policy
        from plainview.replay import run

    if serve and (as_json or everything or html or compare):
        raise PlainviewError("--serve takes none of --json, --all, --html and --compare")
    if html and html.expanduser().resolve() == capture.expanduser().resolve():
        raise PlainviewError("--html would overwrite the capture; name another file")
    rules = load_policy(policy, allow or ())
    if serve:
        from plainview.replay import serving

        with run.open_capture(capture) as opened:
            asyncio.run(serving.serve(opened, rules, port))
    else:
        old = load_policy(compare, allow or ()) if compare else None
        raise typer.Exit(run.run(capture, rules, run.Output(as_json, everything, html), old))
