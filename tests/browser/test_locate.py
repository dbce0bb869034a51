"""Where Chromium is looked for, and what is said when there is none."""

import subprocess
import sys

import pytest

from plainview.browser import find_chromium, locate
from plainview.errors import PlainviewError


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A machine with no browser, and a way to put programs on it."""
    monkeypatch.delenv("PLAINVIEW_CHROMIUM", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "playwright"))
    monkeypatch.setattr(locate, "USUAL_PLACES", ())

    def install(name, script=""):
        program = tmp_path / name
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}")
        program.chmod(0o755)
        return program

    return install


def test_the_variable_wins_over_path_which_wins_over_playwright(install, monkeypatch):
    install("playwright/chromium-1200/chrome-linux64/chrome")
    newest = install("playwright/chromium-1210/chrome-linux64/chrome")
    assert find_chromium() == newest
    assert install("bin/google-chrome") == find_chromium()
    chosen = install("elsewhere/my browser")
    monkeypatch.setenv("PLAINVIEW_CHROMIUM", str(chosen))
    assert find_chromium() == chosen


def test_a_wrong_variable_is_an_error_even_with_a_browser_on_path(install, monkeypatch):
    install("bin/chromium")
    monkeypatch.setenv("PLAINVIEW_CHROMIUM", "/no/such/browser")
    with pytest.raises(PlainviewError, match="PLAINVIEW_CHROMIUM is /no/such/browser"):
        find_chromium()


def test_with_only_a_snap_one_line_says_what_to_install(install):
    install("bin/chromium-browser", 'exec /snap/bin/chromium "$@"')
    with pytest.raises(PlainviewError, match="playwright install") as raised:
        find_chromium()
    assert "\n" not in str(raised.value)


def test_the_package_loads_without_playwright_or_mitmproxy():
    check = "import sys, plainview.browser; assert not {'playwright', 'mitmproxy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
