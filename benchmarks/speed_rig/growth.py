"""Prints the time and memory of each job at one size and at ten times that, as JSON. Each run has a fresh process."""

import gc
import json
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from plainview.audit import AuditLog
from plainview.audit.verification import verify
from plainview.content import clean
from plainview.content.values import Document, Settings
from plainview.policy import Request, Task, decide, load_policy
from speed_rig.bodies import Bodies
from speed_rig.proxies import megabytes_in

_SITE = "https://shop.example"
_ROUNDS = 3
_STATUS = Path("/proc/self/status")

type _Job = Callable[[], object]


def page(size: int, _: Path) -> _Job:
    return partial(clean, Document(Bodies(size).page(size), "text/html", url=_SITE), Settings(), {})


def sheet(size: int, _: Path) -> _Job:
    bodies, url = Bodies(size), f"{_SITE}/all.css"
    document = Document(bodies.page(20_000, f"<link rel=stylesheet href={url}>"), "text/html", url=_SITE)
    return partial(clean, document, Settings(), {url: Document(bodies.sheet(size), "text/css", url=url)})


def policy(size: int, folder: Path) -> _Job:
    """Load it, and decide one request for each origin."""
    origins, file = [f"https://shop.site{number}.example" for number in range(size // 4)], folder / "policy.toml"
    lists = {"allow": origins, "trust.medium": origins}
    lists |= {f"actions.{kind}": [f"{origin}/{kind}/*" for origin in origins] for kind in ("reads", "writes")}
    file.write_text("\n".join(f"{key} = {json.dumps(values)}" for key, values in lists.items()))

    def job() -> None:
        loaded, task = load_policy(file, ()), Task(id="benchmark")
        assert all(decide(loaded, task, Request.to("POST", f"{origin}/reads/1"), 0).allowed for origin in origins)

    return job


def log(size: int, folder: Path) -> _Job:
    """Write it and verify it."""

    def job() -> None:
        with AuditLog(folder) as audit:
            for number in range(size):
                audit.append("request", method="GET", url=f"{_SITE}/items/{number}", status=200, verdict="allow")
        assert not verify(folder).problems

    return job


JOBS = {page: (300_000, "bytes"), sheet: (200_000, "bytes"), policy: (1000, "rules"), log: (2000, "entries")}


def _measure(prepare: Callable[[int, Path], _Job], size: int) -> tuple[float, float, float]:
    """Seconds on the clock and of CPU, and the rise in peak resident megabytes."""
    with tempfile.TemporaryDirectory() as warm, tempfile.TemporaryDirectory() as folder:
        prepare(JOBS[prepare][0] // 50, Path(warm))()
        job = prepare(size, Path(folder))
        gc.freeze()  # As the proxy and its workers do once they have started.
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        resident, clock, cpu = megabytes_in(_STATUS, "VmRSS"), time.perf_counter(), time.process_time()
        job()
        return time.perf_counter() - clock, time.process_time() - cpu, megabytes_in(_STATUS, "VmHWM") - resident


def main() -> None:
    page(1000, Path())()  # Loads the parsers and the detector once for all.
    results = {}
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for prepare, (size, unit) in JOBS.items():
            rounds = [[pool.apply(_measure, (prepare, size * factor)) for factor in (1, 10)] for _ in range(_ROUNDS)]
            best = [list(map(min, *runs)) for runs in zip(*rounds, strict=True)]
            results[f"{prepare.__name__} of {size:,} {unit}"] = best
    print(json.dumps(results))


if __name__ == "__main__":
    main()
