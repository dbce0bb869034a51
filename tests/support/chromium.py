"""A stock Chromium that can resolve only loopback names."""

import contextlib

from playwright.sync_api import sync_playwright

from plainview.browser import find_chromium

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*",
]


@contextlib.contextmanager
def stock_chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        yield browser
        browser.close()
