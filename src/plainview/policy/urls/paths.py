"""A path as origins may read it. A rule that loosens takes the certain reading; one that tightens takes all."""

import re
from urllib.parse import unquote

type Segments = tuple[str, ...]

_PLAIN = re.compile(r"(?:/[\w~-]++)*+/?", re.ASCII)
# Origins disagree on what these mean. After a script's name, the rest of a path chooses nothing.
_AMBIGUOUS = re.compile(
    r"[;\\#\x00-\x20]|//|/\.\.?(?:/|$)|%(?:2[35ef]|3[bf]|5c|[01]|u)|\.(?:php\d?|aspx?|ashx|jsp|cgi|pl)/.", re.IGNORECASE
)
_SCRIPT = re.compile(r"\.(?:php\d?|aspx?|ashx|jsp|cgi|pl)$")
_DECODINGS = 3


def certain_segments(path: str) -> Segments | None:
    """None if origins could differ on which resource this names."""
    decoded = unquote(path)
    if not path.startswith("/") or _AMBIGUOUS.search(path) or _AMBIGUOUS.search(decoded.replace(" ", "_")):
        return None
    return tuple(filter(None, decoded.split("/")))


def possible_segments(path: str) -> set[Segments]:
    """Every resource that some origin could take this for, in lower case."""
    if _PLAIN.fullmatch(path):
        return {tuple(filter(None, path.lower().split("/")))}
    readings = set()
    for spelling in {path, decoded_path(path), re.split(r"[;#?\x00]", decoded_path(path), maxsplit=1)[0]}:
        parts = [decoded_path(part).partition(";")[0].strip().casefold() for part in spelling.split("/")]
        merged = [part for part in parts if part]
        readings |= {tuple(merged), _resolved(merged), _resolved(parts)}
    return readings | {shorter for reading in readings for shorter in _without_suffix(reading)}


def decoded_path(path: str) -> str:
    for _ in range(_DECODINGS):  # Each proxy in front of an origin may decode once more.
        path = unquote(path)
    return path.replace("\\", "/")


def _resolved(parts: list[str]) -> Segments:
    kept: list[str] = []
    for part in parts:
        if part == "..":
            del kept[-1:]
        elif part != ".":
            kept.append(part.rstrip("."))
    return tuple(filter(None, kept))


def _without_suffix(segments: Segments) -> list[Segments]:
    """`/delete.json` is served by `/delete`, and `/delete.php/x` by `/delete.php`."""
    script = next((at for at, segment in enumerate(segments) if _SCRIPT.search(segment)), None)
    shorter = [] if script is None else [segments[: script + 1]]
    if segments and (stem := segments[-1].rpartition(".")[0]):
        shorter.append((*segments[:-1], stem))
    return shorter
