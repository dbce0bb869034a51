"""`plainview policy`."""

import typer


def register(app: typer.Typer) -> None:
    policy = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Write, check and question a policy.")
    policy.command()(reference)
    app.add_typer(policy, name="policy")


def reference() -> None:
    """Print every policy key with its type, default and meaning, as Markdown."""
    from plainview.policy.reference import reference

    print(reference(), end="")
