"""A Chromium whose only way out is the proxy. Importing this package does not import Playwright."""

from plainview.browser.locate import find_chromium

__all__ = ["find_chromium"]
