"""The CPU time of a decision on a browser's request, with many rules and secrets against with none.

Run: python benchmarks/leaks.py
"""

import random
import sys
import time

from plainview.policy import Policy, Request, Task, decide
from plainview.policy.leaks.memory import Lesson, Memory, Secret

BAR_MICROSECONDS = 200
RULES = 1000
SECRETS = 200
REQUESTS = 3000
HEADERS = {
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/156.0.0.0 Safari/537.36",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-US,en;q=0.9",
    "Sec-Ch-Ua": '"Chromium";v="156", "Not_A Brand";v="24"',
    "Sec-Fetch-Dest": "document",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Site": "same-origin",
    "Cookie": "_ga=GA1.2.1834729104.1700000000; theme=dark; sid=5f1d7c0a9b3e4862a7d0c4e19b6f3a58",
}


def microseconds(rules: int, secrets: int) -> float:
    rng = random.Random(0)
    hosts = [f"host{number}.example.org" for number in range(rules)]
    policy = Policy.model_validate({"allow": hosts, "trust": {"medium": hosts[::2]}})
    owned = (Secret(rng.randbytes(16).hex(), f"site{number % 40}.test", "cookie") for number in range(secrets))
    task, memory = Task(id="benchmark", private="it logged in"), Memory(Lesson(tuple(owned)))

    def request() -> Request:
        """No two have the same URL or Referer."""
        page = f"https://{rng.choice(hosts[:20])}/articles/{rng.randrange(10**6)}/how-to-bake-bread"
        return Request.to("GET", f"{page}?page=2&ref={rng.randbytes(8).hex()}", HEADERS | {"Referer": page})

    rounds = []
    for _ in range(5):
        requests = [request() for _ in range(REQUESTS)]
        start = time.process_time()
        allowed = sum(decide(policy, task, each, 0, memory).allowed for each in requests)
        rounds.append((time.process_time() - start) / REQUESTS * 1e6)
        assert allowed == REQUESTS
    return sorted(rounds)[2]


if __name__ == "__main__":
    bare, loaded = microseconds(1, 0), microseconds(RULES, SECRETS)
    print(f"1 rule and no secrets: {bare:.0f} µs")
    print(f"{RULES} rules and {SECRETS} secrets: {loaded:.0f} µs, {loaded / bare:.2f} times as long")
    sys.exit(loaded >= BAR_MICROSECONDS)
