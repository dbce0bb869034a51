"""`plainview mcp`."""

import contextlib
from typing import Annotated

import typer

from plainview.cli.options import ChromiumOptions, ExtraOptions, ProxyOptions, port_option, with_groups


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_interspersed_args": False})(mcp)


@with_groups
def mcp(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The command that starts the server.")],
    port: Annotated[int, port_option("The proxy's port; 0 picks a free one.")] = 0,
    cdp_port: Annotated[int, port_option("The browser's CDP port; 0 picks a free one.")] = 0,
    *,
    common: ProxyOptions,
    extra: ExtraOptions,
    server: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which known server it is, if the command does not show that.")
    ] = None,
    read_tool: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Treat this unknown tool as one that only reads.")
    ] = None,
    chromium: ChromiumOptions,
) -> None:
    """Run a stdio MCP server behind the proxy, the protected browser and the gate."""
    from plainview.mcp.client_pipe import own_pipe
    from plainview.system.imports import loading, loading_variables, skip_init

    with loading(), loading_variables():
        from plainview.mcp.attach import check_command
        from plainview.mcp.launching import launching
        from plainview.mcp.servers import recognise

    known = recognise(command, server).with_reads(read_tool or ())
    check_command(known, command)
    client = own_pipe()
    # Any other server may have different tools at each start.
    client.remembers = bool(known.programs) and not server
    client.open()
    if chromium.headless is None and "--headless" in command:
        chromium = chromium._replace(headless=True)
    options = common.for_launcher() | extra.for_launcher() | chromium.for_launcher()
    with contextlib.ExitStack() as stack:
        with loading():
            launch = stack.enter_context(launching(known, command, options | {"port": port, "cdp_port": cdp_port}))
            skip_init("mcp_types")  # It would build a model of every message.
            with loading_variables():
                from plainview.mcp.wrapper import wrap

        wrap(known, launch, client)
