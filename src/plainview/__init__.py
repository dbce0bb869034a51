"""Show an AI browsing agent what a person would see, and let it do only what its owner granted.

The names here are the public API. Each is imported on first use, so that the command starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plainview.browser.protected import ProtectedBrowser, start_browser
    from plainview.browser.sessions import Session, launch, launch_async
    from plainview.errors import PlainviewError

__all__ = ["PlainviewError", "ProtectedBrowser", "Session", "launch", "launch_async", "start_browser"]

_MODULES = {
    "PlainviewError": "errors",
    "ProtectedBrowser": "browser.protected",
    "Session": "browser.sessions",
    "launch": "browser.sessions",
    "launch_async": "browser.sessions",
    "start_browser": "browser.protected",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
