"""Questions about paths, where a symbolic link on the way matters."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path


def inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, it does not raise for a loop of links."""
    return Path(os.path.realpath(path.expanduser()))


def existing(paths: Iterable[Path]) -> list[Path]:
    return sorted({real(path) for path in paths if os.path.exists(path.expanduser())})  # noqa: PTH110


def links_to(path: Path) -> Iterator[Path]:
    """Each link that is followed to reach the path, named by where it really lies."""
    waiting, seen = [path.expanduser().absolute()], set()
    while waiting:
        path = waiting.pop()
        for link in (real(step.parent) / step.name for step in (path, *path.parents)):
            if os.path.islink(link) and link not in seen:  # noqa: PTH114
                seen.add(link)
                waiting.append(link.parent / link.readlink())
                yield link


def leads_through(path: Path, folders: Iterable[Path]) -> bool:
    """Whether somebody who can write in the folders could have chosen what the path names."""
    return any(inside(step, folders) for step in (real(path), *links_to(path)))
