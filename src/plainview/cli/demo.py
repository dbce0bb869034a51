"""`plainview demo`: see the proxy at work, with no set-up and no network."""

import typer

NEXT_STEP = "plainview browser --allow https://example.com"


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo() -> None:
    """Read a booby-trapped shop in Chromium, without and with the proxy. Exits 1 if a claim fails."""
    from rich.console import Console

    from plainview.diagnostics.demo import story, visit

    console = Console(highlight=False)
    console.print("A small shop on this machine has traps for AI agents. Chromium visits it twice.")
    plain, protected = visit.visit_unprotected(), visit.visit_protected()
    story.show(console, plain, protected)
    if failed := story.false_claims(plain, protected):
        console.print(f"\n[bold red]These rows did not turn out as they should:[/] {'; '.join(failed)}")
        raise typer.Exit(1)
    console.print("\n[bold green]Every row was checked[/] against the live page and the servers' own records.")
    console.print(f"To put your own agent behind it: [bold]{NEXT_STEP}[/]")
