"""The process that on_demand.py starts. Standard input brings the token and the store, and ends with the proxy."""

import os
import socket
import sys
import threading
from pathlib import Path

from plainview.console.server import serve


def _stop_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    token, _, store_url = sys.stdin.readline().strip().partition(" ")
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    if token:
        serve(socket.socket(fileno=int(sys.argv[1])), token, Path(sys.argv[2]), store_url)
