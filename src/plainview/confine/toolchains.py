"""The parts of the owner's home, and of other emptied folders, that programs need in order to run."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from plainview.confine.known import known
from plainview.confine.paths import inside, leads_through, real

# Beside a `bin`. The rest, as in ~/.local or ~/.cargo, may hold data and tokens.
_INSTALLED = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")


def toolchains(
    program: str, variables: Mapping[str, str], homes: Sequence[Path], writable: Sequence[Path]
) -> list[Path]:
    """Nothing is shown because of a link in a writable folder, which an earlier agent may have made."""

    def is_fit(path: Path) -> bool:
        is_a_home = any(home.is_relative_to(real(path)) for home in homes)
        return os.path.exists(path) and not is_a_home and not leads_through(path, writable)  # noqa: PTH110

    def folders_in(name: str) -> list[Path]:
        return [Path(entry) for entry in variables.get(name, "").split(os.pathsep) if entry.startswith("/")]

    searched = [folder for folder in folders_in("PATH") if is_fit(folder) and leads_through(folder, homes)]
    command = shutil.which(program, path=variables.get("PATH"))
    programs = [*(link for folder in searched for link in _links_in(folder)), *map(Path, filter(None, [command]))]
    found = [
        *(Path.home() / name for name in known().toolchains),
        *(folder for name in known().toolchain_variables for folder in folders_in(name)),
        *(part for folder in searched for part in _installation(folder)),
        *(part for file in programs if is_fit(file) for part in (file.absolute(), *_needed_by(real(file)))),
    ]
    return [
        path for path in dict.fromkeys(found) if is_fit(path) and (inside(path, homes) or inside(real(path), homes))
    ]


def _links_in(folder: Path) -> Iterator[Path]:
    with contextlib.suppress(OSError):
        yield from (path for path in folder.iterdir() if path.is_symlink() and shutil.which(path))


def _needed_by(program: Path) -> list[Path]:
    if packages := [folder for folder in program.parents if folder.name == "node_modules"]:
        return packages[-1:]
    return _installation(program.parent) if program.parent.name == "bin" else []


def _installation(folder: Path) -> list[Path]:
    if (folder.parent / "conda-meta").is_dir() or folder.parent.name == "node_modules":
        return [folder.parent]
    return [folder.with_name(name) for name in _INSTALLED] if folder.name == "bin" else [folder]
