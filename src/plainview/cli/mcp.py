"""`plainview mcp`."""

from typing import Annotated

import typer

from plainview.cli.options import (
    Allow,
    BlockFonts,
    Headless,
    NoSandbox,
    Observe,
    PolicyFile,
    Record,
    StateDir,
    StoreUrl,
    UpstreamCa,
    UpstreamProxy,
)
from plainview.state import DEFAULT_STATE_DIR


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_interspersed_args": False})(mcp)


def mcp(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The command that starts the server.")],
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The proxy's port; 0 picks a free one.")] = 0,
    cdp_port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The browser's port; likewise.")] = 0,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    policy: PolicyFile = None,
    allow: Allow = None,
    upstream_ca: UpstreamCa = None,
    observe: Observe = False,
    store: StoreUrl = None,
    upstream_proxy: UpstreamProxy = None,
    record: Record = None,
    server: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which known server it is, if the command does not show that.")
    ] = None,
    read_tool: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="A tool unknown to plainview that only reads.")
    ] = None,
    headless: Headless = None,
    block_fonts: BlockFonts = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Run a stdio MCP server behind the proxy, the protected browser and the action gate."""
    from plainview.agent.mcp.attach import check_command
    from plainview.agent.mcp.servers import recognise

    known = recognise(command, server).with_reads(read_tool or ())
    check_command(known, command)

    from plainview.agent.mcp.wrapper import wrap

    wrap(
        known,
        command,
        {
            "allow": allow or (),
            "policy": policy,
            "state_dir": state_dir,
            "upstream_ca": upstream_ca,
            "upstream_proxy": upstream_proxy,
            "store": store,
            "record": record,
            "observe": observe,
            "port": port,
            "cdp_port": cdp_port,
            "headless": True if headless is None and "--headless" in command else headless,
            "block_fonts": block_fonts,
            "sandbox": not no_sandbox,
        },
    )
