"""Show an AI browsing agent what a person would see, and let it do only what its owner granted.

The names here are the public API. Each is imported on first use, so that the command starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plainview.agent.gate import Gate, StepRefusedError
    from plainview.agent.pages import AsyncGatedPage, GatedPage
    from plainview.agent.screenshot import Screenshot
    from plainview.browser.protected import ProtectedBrowser, start_browser
    from plainview.browser.sessions import Session, launch, launch_async
    from plainview.errors import PlainviewError
    from plainview.scan.api import ImageScan, Region, scan_document, scan_image, scan_text

__all__ = [
    "AsyncGatedPage",
    "Gate",
    "GatedPage",
    "ImageScan",
    "PlainviewError",
    "ProtectedBrowser",
    "Region",
    "Screenshot",
    "Session",
    "StepRefusedError",
    "launch",
    "launch_async",
    "scan_document",
    "scan_image",
    "scan_text",
    "start_browser",
]

_MODULES = {
    "AsyncGatedPage": "agent.pages",
    "Gate": "agent.gate",
    "GatedPage": "agent.pages",
    "ImageScan": "scan.api",
    "PlainviewError": "errors",
    "ProtectedBrowser": "browser.protected",
    "Region": "scan.api",
    "Screenshot": "agent.screenshot",
    "Session": "browser.sessions",
    "StepRefusedError": "agent.gate",
    "launch": "browser.sessions",
    "launch_async": "browser.sessions",
    "scan_document": "scan.api",
    "scan_image": "scan.api",
    "scan_text": "scan.api",
    "start_browser": "browser.protected",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
