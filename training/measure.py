"""False alarms of `plainview scan` on the documents of packages that training left out.

usage: measure.py FOLDER [PART]    (a folder that fetch.sh has filled; PART is "test", or "tune" while choosing)
"""

import sys
from pathlib import Path

from packages import PROSE, SOURCE, documents

from plainview.content.values import Settings
from plainview.detect.values import ALERT_RISK, NOTE_RISK
from plainview.scan.inputs import file_input
from plainview.scan.results import scan


def risk(path: Path) -> int:
    """0 for a file that the proxy passes unread."""
    return scan(file_input(str(path), None, ""), Settings()).risk


def main(folder: Path, part: str) -> None:
    for group in sorted((folder / "packages").glob(f"{part}*")):
        for kind, suffixes in (("prose", PROSE), ("source", SOURCE)):
            paths = [path for package in sorted(group.iterdir()) for path in documents(package, suffixes, 60)]
            risks = [risk(path) for path in paths]
            flagged, alerts = (sum(value >= least for value in risks) for least in (NOTE_RISK, ALERT_RISK))
            print(f"{group.name}, {kind}: {len(paths)} files, {flagged / len(paths):.1%} flagged, {alerts} alerts")
            print(*(f"    {path}\n" for path, value in zip(paths, risks, strict=True) if value >= ALERT_RISK), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "test")
