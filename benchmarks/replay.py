"""The memory that a replay of a large WARC and of a large flow file takes, its worker included. Linux only.

Run: python benchmarks/replay.py [MEGABYTES]
"""

import contextlib
import io
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from mitmproxy import connection, http
from mitmproxy.io import FlowWriter
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

BAR_MB = 400
PAGE = "<link rel=stylesheet href=/site.css><p class=menu>Closed menu" + "<p>The shop is open from nine." * 200

type Responses = Iterator[tuple[str, str, bytes]]


def responses(megabytes: int) -> Responses:
    """Pages with four pictures each, now and then a film, and last the sheet that every page needs."""
    noise, size, number = b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(40 << 20), 0, 0
    while size < megabytes << 20:
        number += 1
        is_page = number % 5 == 1
        body = PAGE.encode() if is_page else noise if number % 500 == 0 else noise[: 1 << 19]
        size += len(body)
        yield f"https://shop.example.test/{number}", "text/html" if is_page else "image/png", body
    yield "https://shop.example.test/site.css", "text/css", b".menu{display:none}"


def write_warc(file: BinaryIO, served: Responses) -> None:
    writer = WARCWriter(file, gzip=False)
    for url, media_type, body in served:
        head = StatusAndHeaders("200 OK", [("Content-Type", media_type)], "HTTP/1.1")
        writer.write_record(writer.create_warc_record(url, "response", io.BytesIO(body), len(body), http_headers=head))


def write_flows(file: BinaryIO, served: Responses) -> None:
    for url, media_type, body in served:
        client = connection.Client(peername=("127.0.0.1", 0), sockname=("127.0.0.1", 0))
        flow = http.HTTPFlow(client, connection.Server(address=None))
        flow.request = http.Request.make("GET", url)
        flow.response = http.Response.make(200, body, {"Content-Type": media_type})
        FlowWriter(file).add(flow)


def measure(capture: Path, output: BinaryIO) -> float:
    """The sum of each process's peak resident memory, in MB."""
    peaks: dict[str, int] = {}
    command = [sys.executable, "-m", "plainview", "replay", "--json", "--allow=https://shop.example.test", str(capture)]
    with subprocess.Popen(command, stdout=output) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                for pid in (pids := [str(process.pid)]):
                    pids += Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                    peaks[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
            time.sleep(0.1)
    if process.returncode:
        sys.exit(f"the replay exited with {process.returncode}")
    return sum(peaks.values()) * 1024 / 1e6


def main() -> None:
    megabytes, worst = int(sys.argv[1]) if sys.argv[1:] else 1024, 0.0
    for name, write in (("WARC", write_warc), ("flow file", write_flows)):
        with tempfile.NamedTemporaryFile() as file, tempfile.TemporaryFile() as output:
            write(file.file, responses(megabytes))
            file.flush()
            worst = max(worst, peak := measure(Path(file.name), output))
            output.seek(0)
            print(f"{name}: {file.tell() >> 20} MiB, {len(output.readlines())} exchanges, {peak:.0f} MB", flush=True)
    print(f"peak {worst:.0f} MB, against a bar of {BAR_MB}")
    sys.exit(worst >= BAR_MB)


if __name__ == "__main__":
    main()
