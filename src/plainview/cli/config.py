"""`plainview config`."""

from typing import Annotated

import typer

from plainview.cli.options import Allow, PolicyFile, StateDir, UpstreamCa
from plainview.cli.proxy import DEFAULT_PORT
from plainview.system.state_dir import DEFAULT_STATE_DIR


def register(app: typer.Typer) -> None:
    app.command()(config)


def config(
    client: Annotated[str | None, typer.Argument(metavar="CLIENT", help="Leave it out for the list.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The proxy's port.")] = DEFAULT_PORT,
    cdp_port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The browser's port.")] = 9222,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    policy: PolicyFile = None,
    allow: Allow = None,
    upstream_ca: UpstreamCa = None,
) -> None:
    """Print the settings that put a client behind plainview. With no --allow or --policy, it may read public sites."""
    from plainview.clients import Setup, clients, settings_for
    from plainview.policy import load_policy

    if client is None:
        print("\n".join(clients()))
        return
    load_policy(policy, allow or ())  # A mistake is easier to see here than in a client's log.
    print(settings_for(client, Setup(port, cdp_port, state_dir, policy, allow or (), upstream_ca)), end="")
