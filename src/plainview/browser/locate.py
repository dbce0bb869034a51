"""Finding an installed Chromium, and a display for its window."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from plainview.errors import PlainviewError

OVERRIDE = "PLAINVIEW_CHROMIUM"
COMMANDS = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome")
USUAL_PLACES = (
    "/usr/bin/chromium",
    "/opt/google/chrome/chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "~/Applications/Chromium.app/Contents/MacOS/Chromium",
    "~/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
PLAYWRIGHT_BUILDS = ("chromium-*/chrome-linux*/chrome", "chromium-*/chrome-mac*/*.app/Contents/MacOS/*")


def find_chromium() -> Path:
    """The browser to run: `PLAINVIEW_CHROMIUM`, else one on PATH, in a usual place, or downloaded by Playwright."""
    if chosen := os.environ.get(OVERRIDE):
        if found := shutil.which(os.path.expanduser(chosen)):  # noqa: PTH111 (Path would drop a leading "./")
            return Path(found).absolute()
        raise PlainviewError(f"{OVERRIDE} is {chosen}, which is not a program; point it at Chromium or unset it")
    for candidate in _candidates():
        if (found := shutil.which(candidate)) and not _is_snap(Path(found)):
            return Path(found).absolute()
    raise PlainviewError(
        f"no Chromium found (a snap won't do); run `{sys.executable} -m playwright install --no-shell chromium`, "
        f"or set {OVERRIDE} to the path of Chromium or Chrome"
    )


def has_display() -> bool:
    return sys.platform == "darwin" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _candidates() -> Iterator[str | Path]:
    yield from COMMANDS
    yield from (Path(place).expanduser() for place in USUAL_PLACES)
    builds = (build for pattern in PLAYWRIGHT_BUILDS for build in _playwright_cache().glob(pattern))
    yield from sorted(builds, reverse=True)


def _playwright_cache() -> Path:
    if chosen := os.environ.get("PLAYWRIGHT_BROWSERS_PATH"):
        return Path(chosen)
    usual = Path.home() / "Library/Caches" if sys.platform == "darwin" else Path.home() / ".cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or usual) / "ms-playwright"


def _is_snap(program: Path) -> bool:
    """A snap has a /tmp of its own, so it would never see the profile that holds its restrictions."""
    if program.resolve().name == "snap":
        return True
    with program.open("rb") as file:
        return b"/snap/bin/" in file.read(4096)  # Ubuntu's chromium-browser is a script that runs the snap.
