"""`plainview mcp`."""

from typing import Annotated

import typer

from plainview.cli.options import ChromiumOptions, ExtraOptions, ProxyOptions, port_option, with_groups


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_interspersed_args": False})(mcp)


@with_groups
def mcp(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The command that starts the server.")],
    port: Annotated[int, port_option("The proxy's port; 0 picks a free one.")] = 0,
    cdp_port: Annotated[int, port_option("The browser's port; likewise.")] = 0,
    *,
    common: ProxyOptions,
    extra: ExtraOptions,
    server: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which known server it is, if the command does not show that.")
    ] = None,
    read_tool: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="A tool unknown to plainview that only reads.")
    ] = None,
    chromium: ChromiumOptions,
) -> None:
    """Run a stdio MCP server behind the proxy, the protected browser and the action gate."""
    from plainview.agent.mcp.attach import check_command
    from plainview.agent.mcp.servers import recognise

    known = recognise(command, server).with_reads(read_tool or ())
    check_command(known, command)

    from plainview.agent.mcp.wrapper import wrap

    if chromium.headless is None and "--headless" in command:
        chromium = chromium._replace(headless=True)
    options = common.for_launcher() | extra.for_launcher() | chromium.for_launcher()
    wrap(known, command, options | {"port": port, "cdp_port": cdp_port})
