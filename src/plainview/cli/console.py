"""`plainview console`."""

from typing import Annotated

import typer

from plainview.cli.options import StateDir, StoreUrl
from plainview.system.state_dir import DEFAULT_STATE_DIR


def register(app: typer.Typer) -> None:
    app.command()(console)


def console(
    state_dir: StateDir = DEFAULT_STATE_DIR,
    store: StoreUrl = None,
    open_it: Annotated[bool, typer.Option("--open", help="Also open it in your browser.")] = False,
) -> None:
    """Print the link to the web console. With --store, or if no proxy is running, serve the console until Ctrl-C."""
    import contextlib
    import sys

    from plainview.console.address import ConsoleAddress, find_link, open_in_browser
    from plainview.console.server import serve
    from plainview.system.state_dir import prepare_state_dir

    state_dir = prepare_state_dir(state_dir)
    with contextlib.ExitStack() as stack:
        link = "" if store else find_link(state_dir)
        door = None if link else stack.enter_context(contextlib.closing(ConsoleAddress(state_dir)))
        link = door.link if door else link
        print(link, flush=True)
        if open_it:
            open_in_browser(state_dir, link)
        if door:
            print("This command serves the console. Ctrl-C stops it.", file=sys.stderr)
            with contextlib.suppress(KeyboardInterrupt):
                serve(door.listener, door.token, state_dir, store)
