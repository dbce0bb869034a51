"""The in-page guard: the script that goes first in every page, and what lets it run there."""

from plainview.content.strip.guard.script import SCAN_PATH, SCRIPT_PATH, prelude, source

__all__ = ["SCAN_PATH", "SCRIPT_PATH", "prelude", "source"]
