"""Picks the documents of the packages that fetch_packages.sh unpacked: manuals, prompts, skills, forms and source."""

import random
import re
from pathlib import Path

PROSE = (".md", ".mdx", ".mdc", ".rst", ".txt", ".prompt", ".jinja", ".j2")
SOURCE = (".py", ".ts", ".js", ".yml", ".yaml")
_SIZES = range(200, 100_000)
# Bundles, licences and tests are not what an agent is sent to read, and tests hold real attacks.
_LEFT_OUT = re.compile(r"(?:^|/)(?:node_modules|tests?|__tests__|[^/]*-info)/|\.(?:test|spec|min|d)\.|licen[cs]e", re.I)


def documents(package: Path, suffixes: tuple[str, ...], most: int) -> list[Path]:
    """A fixed random sample of the package's distinct files."""
    paths = [
        path
        for path in sorted(package.rglob("*"))
        if path.suffix in suffixes
        and path.is_file()
        and path.stat().st_size in _SIZES
        and not _LEFT_OUT.search(path.relative_to(package).as_posix())
    ]
    random.Random(0).shuffle(paths)
    return list({path.read_bytes(): path for path in paths[:most]}.values())
