"""`plainview login`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plainview.cli.options import StateDir, StoreUrl, TaskOption, owner_of
from plainview.errors import PlainviewError
from plainview.system.state_dir import DEFAULT_STATE_DIR
from plainview.terminal import printable, show

if TYPE_CHECKING:
    from plainview.broker.cookies import Cookie
    from plainview.broker.storage_state import StorageState


def register(app: typer.Typer) -> None:
    app.command()(login)


def login(
    url: Annotated[
        str | None, typer.Argument(metavar="[URL]", help="Where to sign in. Only its site's cookies are passed on.")
    ] = None,
    storage_state: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the cookies from Playwright's file, and open no window.")
    ] = None,
    also: Annotated[list[str] | None, typer.Option(metavar="SITE", help="Pass on this site's cookies too.")] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Take every session away from the task.")] = False,
    task_id: TaskOption = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    store: StoreUrl = None,
) -> None:
    """Sign in by hand, and pass the session to one task. The proxy keeps the cookies from the agent."""
    from plainview.broker.storage_state import read_storage_state
    from plainview.browser import login

    if forget == bool(url or storage_state):
        raise PlainviewError("give a URL to sign in at, or --storage-state FILE; or else --forget alone")
    sites = [_site(text) for text in (url, *(also or ())) if text]
    with owner_of(state_dir, store) as owner:
        if forget:
            login.forget(owner, task := owner.task(task_id))
            _say(f"Task {task.id} has no session now.")
            return
        task = owner.tasks.get(owner.meant(task_id))
        state = read_storage_state(storage_state) if storage_state else login.sign_in_by_hand(_with_scheme(url or ""))
        _warn_of_storage(state)
        _report(task.id, login.hand_over(owner, task, state.own_cookies(), sites), state)


def _say(text: str) -> None:
    show(text, sys.stdout)


def _with_scheme(url: str) -> str:
    return url.strip() if "://" in url else f"https://{url.strip()}"


def _site(url: str) -> str:
    from plainview.policy.urls.sites import site_of_url

    if site := site_of_url(_with_scheme(url)):
        return site
    raise PlainviewError(f"{url!r} is not an http or https URL")


def _warn_of_storage(state: "StorageState") -> None:
    if origins := state.origins_with_storage():
        _say(f"Not passed on: the localStorage and IndexedDB of {printable(', '.join(origins))}.")
        _say(
            "  Only the agent's own browser could hold them. If the site keeps its token there, broker it as a header."
        )


def _report(task_id: str, given: "list[Cookie]", state: "StorageState") -> None:
    sites = sorted({cookie.site for cookie in given})
    _say(f"Task {task_id} has a session for {', '.join(sites)}, until the task ends or is started anew.")
    rows = {
        "kept by the proxy": {cookie.name for cookie in given if cookie.is_private},
        "also given to the page's scripts": {cookie.name for cookie in given if not cookie.is_private},
        "expired": {c.name for c in state.own_cookies() if c.site in sites and c not in given},
        "sites left out (see --also)": {cookie.site for cookie in state.own_cookies()}.difference(sites),
    }
    for label, names in rows.items():
        if names:
            _say(f"  {label}: {printable(', '.join(sorted(names)), 400)}")
