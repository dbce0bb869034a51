"""The delay that the proxy adds to each call of a long conversation, against a mock API on loopback.

Each turn adds one tool result, which is a file of Python's standard library.
"""

import argparse
import json
import statistics
import sys
import sysconfig
import time
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.proxy import running_proxy
from support.site import Site

RESULT_CHARACTERS = 8000


def milliseconds(url: str, body: bytes, port: int | None = None) -> float:
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    if port:
        request.set_proxy(f"127.0.0.1:{port}", "http")
    opener, start = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.perf_counter()
    with opener.open(request) as response:
        response.read()
    return (time.perf_counter() - start) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100)
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[: parser.parse_args().turns]
    with Site() as site:
        url, messages, added = site.serve("/v1/messages.json", "{}"), [], []
        with running_proxy(policy=f'[[models]]\nurls = "{url}"') as proxy:
            for file in files:
                text = file.read_text("utf-8")[:RESULT_CHARACTERS]
                use = {"type": "tool_use", "id": file.stem, "name": "read", "input": {"path": file.name}}
                result = {"type": "tool_result", "tool_use_id": file.stem, "content": text}
                messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
                body = json.dumps({"messages": messages}).encode()
                direct = milliseconds(url, body)
                added.append((len(body), *(milliseconds(url, body, proxy.port) - direct for _ in range(2))))
            alerts = [entry["url"] for entry in proxy.audit("tainted")]
    print("turns      call    added with a new result    added with none")
    for start in range(0, len(added), 20):
        size, new, old = map(statistics.median, zip(*added[start : start + 20], strict=True))
        print(f"{start + 1:3}-{start + 20:<3} {size / 1000:4.0f} kB {new:20.1f} ms {old:17.1f} ms")
    print(f"first call: {added[0][1]:.0f} ms; false alerts: {alerts}")


if __name__ == "__main__":
    main()
