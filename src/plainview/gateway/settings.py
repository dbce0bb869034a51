"""What a gateway is started with."""

from dataclasses import dataclass, field

from plainview.errors import PlainviewError
from plainview.system.environment import deployment_secret

ADMIN_PORT = 8081
STATUS_PORT = 8082
DRAIN_DELAY = 5.0
DRAIN_TIMEOUT = 20.0
_TOKEN_VARIABLE = "PLAINVIEW_ADMIN_TOKEN"
_MIN_TOKEN_CHARACTERS = 16
_HOW = "`openssl rand -hex 32` makes one"


def _admin_token() -> str:
    if not (token := deployment_secret(_TOKEN_VARIABLE, _MIN_TOKEN_CHARACTERS)):
        raise PlainviewError(f"a gateway needs {_TOKEN_VARIABLE}, for the API that gives out proxy credentials; {_HOW}")
    if not token.isascii() or not token.isprintable():
        raise PlainviewError(f"{_TOKEN_VARIABLE} goes in a header, so it must be one line of ASCII; {_HOW}")
    return token


@dataclass(frozen=True)
class GatewaySettings:
    admin_port: int = ADMIN_PORT
    status_port: int = STATUS_PORT
    drain_delay: float = DRAIN_DELAY
    drain_timeout: float = DRAIN_TIMEOUT
    admin_token: str = field(default_factory=_admin_token, repr=False)


def require_shared_secret() -> None:
    """A fleet's replicas come and go with their state folders, and its store is open to a network."""
    from plainview.tasks.stores.shared_key import MIN_SECRET_CHARACTERS, SECRET_VARIABLE

    if not deployment_secret(SECRET_VARIABLE, MIN_SECRET_CHARACTERS):
        raise PlainviewError(f"a gateway with --store needs {SECRET_VARIABLE}, the same on every replica; {_HOW}")
