"""Loads what a worker needs, once, and forks one whenever the proxy sends a channel and a lifeline.

A worker is killed when the proxy closes its lifeline, and all of them are if the proxy dies.
"""

import contextlib
import os
import selectors
import signal
import socket
import sys

import plainview.policy.tracing.reading  # noqa: F401
from plainview.proxy.workers.process import warm_up, work
from plainview.system.forking import run_and_exit


def main() -> None:
    warm_up()
    orders = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    with selectors.PollSelector() as selector, contextlib.suppress(ConnectionError):
        selector.register(orders, selectors.EVENT_READ)
        while all(_heed(selector, key, orders) for key, _ in selector.select()):
            pass
    os.killpg(os.getpid(), signal.SIGKILL)


def _heed(selector: selectors.BaseSelector, key: selectors.SelectorKey, orders: socket.socket) -> bool:
    """Returns whether the proxy is still there."""
    if key.fileobj is not orders:
        os.close(selector.unregister(key.fd).fd)
        os.kill(key.data, signal.SIGKILL)
        os.waitpid(key.data, 0)
        return True
    if passed := socket.recv_fds(orders, 1, 2)[1]:
        channel, lifeline = passed

        def become_worker() -> None:
            for descriptor in (lifeline, *(each.fd for each in selector.get_map().values())):
                os.close(descriptor)
            work(socket.socket(fileno=channel))

        selector.register(lifeline, selectors.EVENT_READ, os.fork() or run_and_exit(become_worker))
        os.close(channel)
    return bool(passed)


if __name__ == "__main__":
    main()
