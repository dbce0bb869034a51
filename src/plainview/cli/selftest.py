"""`plainview selftest`: show on this machine that attacks fail and honest tasks finish."""

from typing import Annotated

import typer

from plainview.errors import PlainviewError


def register(app: typer.Typer) -> None:
    app.command()(selftest)


def selftest(
    only: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run only this scenario.")] = None,
) -> None:
    """Run eleven attacks on a scripted agent in Chromium, without and with protection. Exits 1 if one goes wrong."""
    from rich.console import Console

    from plainview.diagnostics.selftest import report
    from plainview.diagnostics.selftest.run import run
    from plainview.diagnostics.selftest.scenarios import load_suite

    suite = load_suite()
    known = {scenario.name: scenario for scenario in suite.scenarios}
    names = list(dict.fromkeys(name.strip().lower() for name in only or known))
    if unknown := [name for name in names if name not in known]:
        raise PlainviewError(f"there is no scenario named {unknown[0]!r}; there are {', '.join(known)}")
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 120
    console.print(report.NOT_A_MODEL)
    outcomes = []
    with console.status("Starting Chromium") as status:
        for outcome in run(suite, [known[name] for name in names]):
            outcomes.append(outcome)
            status.update(f"{len(outcomes)} of {3 * len(names)} runs")
    report.show(console, outcomes)
    faults = [f"{each.scenario.name}, {each.setting}: {fault}" for each in outcomes for fault in each.faults]
    console.print("\n[bold red]Failed.[/]" if faults else "\n[bold green]Passed.[/]", *faults, sep="\n  ")
    raise typer.Exit(1 if faults else 0)
