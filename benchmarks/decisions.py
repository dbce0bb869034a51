"""CPU time of one whole decision under 1,000 rules, and its ratio to the same under 10. Exits 1 above 0.2 ms."""

import json
import sys
import time
from urllib.parse import urlencode

from plainview.policy import Policy, Request, Task, decide

LIMIT_MS = 0.2
ROUNDS, REPEATS = 7, 300
SHOP = "https://shop.example"
BROWSER = {
    "accept": "*/*",
    "accept-language": "en-GB,en;q=0.9",
    "cookie": "session=0123456789abcdef0123456789abcdef; theme=dark",
    "referer": f"{SHOP}/",
    "sec-fetch-dest": "empty",
    "sec-fetch-mode": "cors",
    "sec-fetch-site": "same-origin",
    "user-agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0",
}
FORM = BROWSER | {"content-type": "application/x-www-form-urlencoded"}
JSON = BROWSER | {"content-type": "application/json"}
EDIT = {"csrfmiddlewaretoken": "a1" * 32, "title": "A grey heron", "stock": "4", "tags": "birds", "_save": "Save"}
PAYMENT = {"card": {"number": "4111111111111111", "cvc": "123"}, "email": "ann@example.test"}
QUERY = {"query": "query Item($id: ID!) { item(id: $id) { name price } }", "variables": {"id": 7}}
CASES = {
    "page": ("GET", f"{SHOP}/items/7?colour=blue", BROWSER, ""),
    "refused origin": ("GET", "https://elsewhere.test/", BROWSER, ""),
    "search by POST": ("POST", f"{SHOP}/search/0", FORM, "q=heron"),
    "GraphQL query": ("POST", f"{SHOP}/graphql", JSON, json.dumps(QUERY)),
    "form": ("POST", f"{SHOP}/admin/shop/item/7/change/", FORM, urlencode(EDIT)),
    "payment": ("POST", f"{SHOP}/checkout", JSON, json.dumps(PAYMENT)),
}


def policy_of(rules: int) -> Policy:
    """A fifth each of origins, trust, reads, writes and phrases. The path rules are all on the origin that is asked."""
    numbers = range(rules // 5)
    origins = [SHOP, *(f"*.site{number}.example" for number in numbers[1:])]
    phrases = ["".join(chr(ord("a") + int(digit)) for digit in str(number)) + "x now" for number in numbers]
    actions = {
        "reads": [f"{SHOP}/search/{number}" for number in numbers],
        "writes": [f"{SHOP}/items/*/vote{number}" for number in numbers],
        "sensitive": {"own": {"words": phrases}},
    }
    return Policy.model_validate({"mode": "action", "allow": origins, "trust": {"medium": origins}, "actions": actions})


def milliseconds(policy: Policy, method: str, url: str, headers: dict[str, str], body: str) -> float:
    """The best round, since other work on the machine only ever adds time."""
    task, rounds = Task(id="benchmark"), []
    for _ in range(ROUNDS):
        requests = [Request.to(method, url, headers, body.encode()) for _ in range(REPEATS)]
        start = time.process_time()
        for request in requests:
            decide(policy, task, request, 0)
        rounds.append((time.process_time() - start) / REPEATS * 1000)
    return min(rounds)


def main() -> int:
    small, large = policy_of(10), policy_of(1000)
    worst = 0.0
    for name, case in CASES.items():
        few, many = milliseconds(small, *case), milliseconds(large, *case)
        worst = max(worst, many)
        print(f"{name:<16}{many:.3f} ms with 1,000 rules, {many / few:.2f} times that with 10")
    print(f"slowest: {worst:.3f} ms")
    return int(worst >= LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
