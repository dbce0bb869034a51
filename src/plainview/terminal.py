"""Writing for a person at a terminal. Text from pages and users goes through `printable`."""

import os
from typing import TextIO

_COLOURS = {"red": "1;31", "yellow": "1;33", "green": "32", "blue": "36", "dim": "2"}


def printable(text: str, limit: int | None = None) -> str:
    """One line, with control and invisible characters spelled out, cut to `limit` characters."""
    line = " ".join(text.split())
    if limit is not None and len(line) > limit:
        line = line[: limit - 1] + "…"
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(text: str, stream: TextIO) -> None:
    """Print at once. What the stream's encoding lacks is spelled out."""
    stream.write(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding) + "\n")
    stream.flush()


def paint(text: str, colour: str, enabled: bool = True) -> str:
    return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m" if enabled and text else text


def plural(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
