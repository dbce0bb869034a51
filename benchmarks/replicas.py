"""Two gateway replicas against one, on one Valkey or Redis server. Linux only.

    python benchmarks/replicas.py [REQUESTS]

Throughput can grow only where each replica has cores of its own. CPU per request shows on any machine whether a
second replica adds work.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.gateway import Gateway, running_gateway
from support.site import Site
from support.valkey import Valkey

CLIENTS = 8
ROUNDS = 2
# Two for each replica, and two for the clients, the site and the store.
CORES_NEEDED = 6
PAGE = "".join(f"<h2>Shelf {n}</h2><p>Teapots and cups, <a href=/{n}>in stock</a> since May.</p>" for n in range(50))


def cpu_seconds(pid: int) -> float:
    """Of a process and its workers."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") + sum(cpu_seconds(int(child)) for child in children)


def spent(replicas: list[Gateway], store: Valkey) -> tuple[float, float, float]:
    usage = store.client.info("cpu")
    in_replicas = sum(cpu_seconds(replica.proxy.pid) for replica in replicas)
    return time.monotonic(), in_replicas, usage["used_cpu_sys"] + usage["used_cpu_user"]


def run(replicas: list[Gateway], store: Valkey, url: str, requests: int) -> list[float]:
    """Seconds per request: on the clock, of the replicas' CPU, and of the store's. Each task uses every replica."""

    def browse(task: dict[str, str]) -> None:
        for _, replica in zip(range(requests // CLIENTS), cycle(replicas)):
            assert replica.fetch(task, url).status == 200

    tasks = [replicas[0].create() for _ in range(CLIENTS)]
    before = spent(replicas, store)
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(browse, tasks))
    made = requests // CLIENTS * CLIENTS
    return [(end - start) / made for start, end in zip(before, spent(replicas, store), strict=True)]


def main(requests: int) -> None:
    with Valkey() as store, Site() as site:
        url, options = site.serve("/", PAGE), (f"--store={store.url}", f"--allow={site.url}")
        with running_gateway(*options) as one, running_gateway(*options) as two:
            run([one, two], store, url, 10 * CLIENTS)
            rounds = [[run(fleet, store, url, requests) for fleet in ([one], [one, two])] for _ in range(ROUNDS)]
    alone, together = ([min(column) for column in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True))
    print("replicas  requests/s  replica CPU  store CPU (ms per request)")
    for count, (clock, cpu, store_cpu) in enumerate((alone, together), 1):
        print(f"{count:>8}  {1 / clock:>10.0f}  {cpu * 1000:>11.1f}  {store_cpu * 1000:>9.2f}")
    cores = len(os.sched_getaffinity(0))
    if cores >= CORES_NEEDED:
        print(f"throughput, two against one: {alone[0] / together[0]:.2f}")
    else:
        print(f"{cores} cores are too few to compare throughput")
    print(f"CPU per request, two against one: {together[1] / alone[1]:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 240)
