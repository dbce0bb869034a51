"""How much `plainview mcp` adds to a text result: the same server and calls, directly and wrapped."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 40
SIZES = (1_000, 10_000, 50_000, 200_000)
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


def cpu_milliseconds(pid: int) -> float:
    """On Linux. Unlike the time that passes, it hardly depends on what else the machine is doing."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")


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
            print("result   direct, ms   wrapped, ms   added, ms   the wrapper's CPU, ms")
            for size in SIZES:
                texts, used = [snapshot(size, chance) for _ in range(ROUNDS)], cpu_milliseconds(wrapped.pid)
                times = [(round_trip(direct, text), round_trip(wrapped, text)) for text in texts]
                before, after = map(statistics.median, zip(*times, strict=True))
                cpu = (cpu_milliseconds(wrapped.pid) - used) / ROUNDS
                print(f"{size // 1000:3} kB {before:12.1f} {after:13.1f} {after - before:11.1f} {cpu:23.1f}")


if __name__ == "__main__":
    main()
