"""How much `plainview mcp` adds to a text result: the same server and calls, directly and wrapped."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 40
SIZES = (1_000, 10_000, 50_000)
SERVER = [sys.executable, str(Path(__file__).parents[1] / "tests/support/mcp_server.py")]
WORDS = """copper kettle steel handle lid whistle litre delivery basket price review stock colour kitchen water heat
the a of with for and in keeps holds boils pours ships costs is has new small large"""


def snapshot(size: int, chance: random.Random) -> str:
    """An accessibility tree that differs on every call, so that no cache helps."""
    lines, words = [], WORDS.split()
    while sum(map(len, lines)) < size:
        label, sentence = (" ".join(chance.choices(words, k=count)).capitalize() for count in (3, 14))
        number = len(lines)
        lines.append(
            f'- listitem [ref=e{number}0]:\n  - link "{label}" [ref=e{number}1] [cursor=pointer]:\n'
            f"    - /url: /items/{chance.randrange(10**6)}\n  - paragraph [ref=e{number}2]: {sentence}.\n"
        )
    return "".join(lines)


def round_trip(process: subprocess.Popen[str], text: str) -> float:
    assert process.stdin and process.stdout
    call = {"name": "say", "arguments": {"result": {"content": [{"type": "text", "text": text}]}}}
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    start = time.perf_counter()
    print(line, file=process.stdin, flush=True)
    reply = process.stdout.readline()
    elapsed = time.perf_counter() - start
    assert len(reply) > len(text), reply
    return elapsed * 1000


def main() -> None:
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as state_dir:
        wrapper = [sys.executable, "-m", "plainview", "mcp", f"--state-dir={state_dir}", "--read-tool=say", "--"]
        direct, wrapped = (
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            for command in (SERVER, wrapper + SERVER)
        )
        with direct, wrapped:
            round_trip(wrapped, snapshot(100, chance))
            print("result     direct   wrapped   added, median   added, least")
            for size in SIZES:
                texts = [snapshot(size, chance) for _ in range(ROUNDS)]
                plain, ours = zip(*((round_trip(direct, one), round_trip(wrapped, one)) for one in texts), strict=True)
                before, after = statistics.median(plain), statistics.median(ours)
                least = min(ours) - min(plain)
                print(
                    f"{size // 1000:3} kB {before:7.1f} ms {after:6.1f} ms {after - before:12.1f} ms {least:11.1f} ms"
                )


if __name__ == "__main__":
    main()
