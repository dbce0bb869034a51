"""What the admin and status ports share. They have their own threads, and never hold up the proxy."""

import socket
from contextlib import AbstractContextManager

from starlette.types import ASGIApp

from plainview.system.http_server import HttpServer

# On every answer. A gateway refuses to deliver a response that has it.
SERVICE_HEADER = "Plainview-Service"


def serving(listener: socket.socket, app: ASGIApp) -> AbstractContextManager[None]:
    return HttpServer(app, listener, {SERVICE_HEADER: "1", "Cache-Control": "no-store"}).in_background()
