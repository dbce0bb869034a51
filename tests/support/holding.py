"""Requests that a proxy holds for a person."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from support.proxy import eventually

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
# With no budget, every action is held.
HOLDING = 'mode = "action"\ntrust.medium = ["127.0.0.1:*"]\nactions = {budget = 0, approval_timeout = 60}\n'


@contextlib.contextmanager
def held_request(proxy, url, body=b"colour=blue", headers=None):
    """Yields the approval that a POST waits for, and the future of its reply. It is denied if nobody answers."""
    with proxy.owner() as owner, ThreadPoolExecutor(1) as pool:

        def waiting():
            return {held.id: held for held in owner.approvals.pending()}

        earlier = waiting().keys()
        reply = pool.submit(proxy.fetch, url, "POST", body, FORM | (headers or {}))
        held = eventually(lambda: next((held for id_, held in waiting().items() if id_ not in earlier), None))
        try:
            yield held, reply
        finally:
            if held.id in waiting():
                owner.answer(held.id, "denied")
