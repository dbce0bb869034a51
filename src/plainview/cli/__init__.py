"""The `plainview` command. Each module here that has a `register` function adds one command.

A command imports what it needs when it runs, so that `--help` stays quick.
"""

import gc
import importlib
import pkgutil
import sys
from typing import TYPE_CHECKING, Annotated

from plainview.errors import PlainviewError
from plainview.terminal import printable

if TYPE_CHECKING:
    import typer

ERROR_STATUS = 2
# Most of what a short command makes is its modules, which are never garbage.
_OBJECTS_PER_COLLECTION = 20_000


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"plainview {version('plainview')}")
        sys.exit(0)


def build_app() -> "typer.Typer":
    import typer

    from plainview.cli.repeats import StrictGroup

    version = typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    app = typer.Typer(
        cls=StrictGroup,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def plainview(_: Annotated[bool, version] = False) -> None:
        """Show an AI browsing agent what a person would see, and let it do only what its owner granted."""

    for module in pkgutil.iter_modules(__path__):
        if register := getattr(importlib.import_module(f"{__name__}.{module.name}"), "register", None):
            register(app)
    return app


def main() -> None:
    try:
        if sys.platform == "win32":  # The commands import fcntl and termios.
            raise PlainviewError("Windows is not supported; run plainview in WSL 2 or in a container")
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        if sys.argv[1:2] == ["mcp"]:
            from plainview.mcp.client_pipe import own_pipe

            own_pipe()
        build_app()(prog_name="plainview")
    except PlainviewError as error:
        for line in str(error).splitlines():
            print(f"plainview: {printable(line)}", file=sys.stderr)
        sys.exit(ERROR_STATUS)
    finally:
        gc.freeze()  # Else Python searches every module for garbage on its way out.
