"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from plainview.system.state_dir import DEFAULT_STATE_DIR, STATE_DIR_VARIABLE

if TYPE_CHECKING:
    from plainview.browser.protected import Options
    from plainview.tasks.owner import Owner

StateDir = Annotated[
    Path,
    typer.Option(
        "--state-dir",
        envvar=STATE_DIR_VARIABLE,
        metavar="DIR",
        help="The folder for the CA, the tasks and the audit log.",
    ),
]
StoreUrl = Annotated[
    str | None,
    typer.Option(
        "--store", envvar="PLAINVIEW_STORE", metavar="URL", help="Keep tasks in Valkey or Redis: redis://HOST."
    ),
]
PolicyFile = Annotated[Path | None, typer.Option("--policy", metavar="FILE", help="The policy file, in TOML.")]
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
TaskOption = Annotated[
    str | None,
    typer.Option(
        "--task", metavar="ID", help="The task. By default TASK_ID, else the only one running, else 'default'."
    ),
]
Observe = Annotated[bool, typer.Option("--observe", help="Log what would be refused, and let it through.")]
Headless = Annotated[
    bool | None,
    typer.Option("--headless/--headed", help="Hide or show the window. By default it shows if there is a display."),
]
BlockFonts = Annotated[bool, typer.Option("--block-fonts", help="Load no web fonts, which can disguise text.")]
NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Run without Chromium's sandbox, where it can't be set up.")
]


class ProxyOptions(NamedTuple):
    """What every command that starts a proxy takes."""

    state_dir: StateDir = DEFAULT_STATE_DIR
    policy: PolicyFile = None
    allow: Allow = None
    upstream_ca: UpstreamCa = None
    observe: Observe = False

    def for_launcher(self) -> "Options":
        return {
            "state_dir": self.state_dir,
            "policy": self.policy,
            "allow": self.allow or (),
            "upstream_ca": self.upstream_ca,
            "observe": self.observe,
        }


class ExtraOptions(NamedTuple):
    """Where such a proxy keeps its tasks, goes out and records."""

    store: StoreUrl = None
    upstream_proxy: UpstreamProxy = None
    record: Record = None

    def for_launcher(self) -> "Options":
        return {"store": self.store, "upstream_proxy": self.upstream_proxy, "record": self.record}


class ChromiumOptions(NamedTuple):
    headless: Headless = None
    block_fonts: BlockFonts = False
    no_sandbox: NoSandbox = False

    def for_launcher(self) -> "Options":
        return {"headless": self.headless, "block_fonts": self.block_fonts, "sandbox": not self.no_sandbox}


_GROUPS = (ProxyOptions, ExtraOptions, ChromiumOptions)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a parameter that is one of the groups above as an option of its own."""
    own = inspect.signature(command).parameters.values()
    groups = {each.name: each.annotation for each in own if each.annotation in _GROUPS}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        gathered = {name: group(*map(values.pop, group._fields)) for name, group in groups.items()}
        command(**values, **gathered)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for each in own
        for parameter in (inspect.signature(each.annotation).parameters.values() if each.name in groups else [each])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def port_option(help_text: str) -> Any:
    return typer.Option(min=0, max=65535, metavar="N", help=help_text)


def owner_of(state_dir: Path, store: str | None = None) -> "AbstractContextManager[Owner]":
    from plainview.tasks.owner import open_owner

    return open_owner(state_dir, store, "terminal")
