"""Browsers for the demo and the selftest, which load only pages that plainview itself serves on loopback."""

import contextlib
from collections.abc import Iterator
from typing import Unpack

from playwright.sync_api import BrowserContext, Page, sync_playwright

from plainview.browser.chromium import SandboxError
from plainview.browser.locate import find_chromium
from plainview.browser.lockdown import HEIGHT, QUIET, WIDTH
from plainview.browser.protected import Options
from plainview.browser.sessions import Session, launch


@contextlib.contextmanager
def unprotected_page() -> Iterator[Page]:
    switches = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", *QUIET]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=switches)
        yield browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})


@contextlib.contextmanager
def protected_session(**options: Unpack[Options]) -> Iterator[Session[BrowserContext, Page]]:
    """Headless. Where the machine allows no sandbox it goes on without, and the launcher says so."""
    options |= Options(headless=True)
    with contextlib.ExitStack() as stack:
        try:
            session = stack.enter_context(launch(**options))
        except SandboxError:
            session = stack.enter_context(launch(**options | Options(sandbox=False)))
        yield session
