"""The `plainview` command. Each module here that has a `register` function adds one command.

A command imports what it needs when it runs, so that `--help` stays quick.
"""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from plainview.errors import PlainviewError
from plainview.terminal import printable

ERROR_STATUS = 2


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"plainview {version('plainview')}")
        raise typer.Exit


_Version = Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")]


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.callback()
    def plainview(_: _Version = False) -> None:
        """Show an AI browsing agent what a person would see, and let it do only what its owner granted."""

    for module in pkgutil.iter_modules(__path__):
        if register := getattr(importlib.import_module(f"{__name__}.{module.name}"), "register", None):
            register(app)
    return app


def main() -> None:
    try:
        build_app()(prog_name="plainview")
    except PlainviewError as error:
        for line in str(error).splitlines():
            print(f"plainview: {printable(line)}", file=sys.stderr)
        sys.exit(ERROR_STATUS)
