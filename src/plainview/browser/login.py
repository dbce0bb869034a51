"""A person signs in by hand, and a task gets the session."""

import contextlib
import os
import select
import sys
import time
from collections.abc import Sequence

from plainview.broker.cookies import Cookie
from plainview.broker.session import change_session
from plainview.broker.storage_state import StorageState
from plainview.browser.locate import find_chromium, has_display
from plainview.errors import PlainviewError
from plainview.policy.task import Task
from plainview.tasks.owner import Owner

_POLL_MS = 200


def sign_in_by_hand(url: str) -> StorageState:
    """Open a window, and return what it holds once the person closes it or presses Enter. Raises PlainviewError.

    The browser is the person's, not the agent's. It has no proxy, since a sign-on may lead to any site, and no
    debugging port, so that no agent can attach.
    """
    from playwright.sync_api import Error, sync_playwright

    if not has_display():
        raise PlainviewError("signing in needs a display; sign in on another machine, and pass --storage-state FILE")
    program = find_chromium()
    try:
        with sync_playwright() as playwright:
            # Identity providers turn away a browser that says it is automated.
            switches = ["--disable-blink-features=AutomationControlled"]
            browser = playwright.chromium.launch(
                executable_path=program, headless=False, chromium_sandbox=os.geteuid() != 0, args=switches
            )
            context = browser.new_context(no_viewport=True)
            context.new_page().goto(url, wait_until="commit")
            print("Sign in, then close the window or press Enter here.", file=sys.stderr, flush=True)
            while context.pages and not _pressed_enter():
                with contextlib.suppress(Error):  # The page was closed meanwhile.
                    context.pages[0].wait_for_timeout(_POLL_MS)
            return StorageState.model_validate({"cookies": context.cookies()})
    except Error as error:
        raise PlainviewError(f"the browser failed: {error.message.splitlines()[0]}") from error


def _pressed_enter() -> bool:
    return bool(select.select([sys.stdin], [], [], 0)[0] and os.read(sys.stdin.fileno(), 1024))


def hand_over(owner: Owner, task: Task, cookies: Sequence[Cookie], sites: Sequence[str]) -> list[Cookie]:
    """Give the task the live cookies of these sites, or of all if none is named, and return them."""
    now = time.time()
    wanted = [cookie for cookie in cookies if not sites or cookie.site in sites]
    chosen = [cookie for cookie in wanted if cookie.is_live(now)]
    if not chosen:
        scope = f" for {', '.join(sites)}" if sites else ""
        raise PlainviewError(f"{'every cookie' + scope + ' has expired' if wanted else 'there is no cookie' + scope}")
    given = sorted({cookie.site for cookie in chosen})
    changed = change_session(owner.tasks, task, lambda session: session.signed_in(chosen))
    if changed.run != task.run or changed.status == "ended":
        raise PlainviewError(f"the task {task.id} has ended; start another with `plainview task new`, then sign in")
    owner.audit.append("signed-in", durable=True, task=task.id, reason=f"a session for {', '.join(given)}")
    return chosen


def forget(owner: Owner, task: Task) -> None:
    owner.tasks.change(task.id, lambda current: current.but(session=""))
    owner.audit.append("signed-out", durable=True, task=task.id)
