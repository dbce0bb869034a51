"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

StateDir = Annotated[
    Path,
    typer.Option("--state-dir", envvar="PLAINVIEW_STATE_DIR", metavar="DIR", help="Holds the CA and the audit log."),
]
PolicyFile = Annotated[Path | None, typer.Option("--policy", metavar="FILE", help="A policy, in TOML.")]
Allow = Annotated[
    list[str] | None, typer.Option("--allow", metavar="ORIGIN", help="Allow an origin, besides those in the policy.")
]
UpstreamCa = Annotated[
    Path | None,
    typer.Option("--upstream-ca", metavar="FILE", help="Also trust these certificates when verifying origins."),
]
