"""Options that several commands share."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from plainview.tasks.owner import Owner

StateDir = Annotated[
    Path,
    typer.Option("--state-dir", envvar="PLAINVIEW_STATE_DIR", metavar="DIR", help="Holds the CA and the audit log."),
]
StoreUrl = Annotated[
    str | None,
    typer.Option(
        "--store", envvar="PLAINVIEW_STORE", metavar="URL", help="Tasks are in Valkey or Redis: redis://HOST."
    ),
]
PolicyFile = Annotated[Path | None, typer.Option("--policy", metavar="FILE", help="A policy, in TOML.")]
Allow = Annotated[
    list[str] | None, typer.Option("--allow", metavar="ORIGIN", help="Allow an origin, besides those in the policy.")
]
UpstreamCa = Annotated[
    Path | None,
    typer.Option("--upstream-ca", metavar="FILE", help="Also trust these certificates when verifying origins."),
]
UpstreamProxy = Annotated[
    str | None,
    typer.Option(
        "--upstream-proxy", envvar="PLAINVIEW_UPSTREAM_PROXY", metavar="URL", help="Go out through this proxy."
    ),
]
Record = Annotated[Path | None, typer.Option("--record", metavar="FILE", help="Write the traffic to a new capture.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
TaskOption = Annotated[str | None, typer.Option("--task", metavar="ID", help="By default TASK_ID, or else 'default'.")]
Observe = Annotated[bool, typer.Option("--observe", help="Log what would be refused, and let it through.")]
Headless = Annotated[
    bool | None, typer.Option("--headless/--headed", help="By default there is a window if there is a display.")
]
BlockFonts = Annotated[bool, typer.Option("--block-fonts", help="Load no web fonts.")]
NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Run without Chromium's sandbox, where it can't be set up.")
]


def owner_of(state_dir: Path, store: str | None = None) -> "AbstractContextManager[Owner]":
    from plainview.tasks.owner import open_owner

    return open_owner(state_dir, store)
