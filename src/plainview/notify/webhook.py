"""Posts a held request to the owner's URL. Only the status of the reply is read."""

import contextlib
import hmac
import http.client
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Self

from plainview.errors import PlainviewError
from plainview.notify.wording import message
from plainview.policy.config.notify import Notify, checked_webhook
from plainview.policy.origins import split_url
from plainview.secrets.redaction import Redactor
from plainview.system.environment import secret_from_env
from plainview.tasks import Approval
from plainview.tasks.held import held_facts

FORMAT_VERSION = 1
TIMEOUT_SECONDS = 10
RETRY_SECONDS = (0.5, 2)


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)
    secret: str = field(default="", repr=False)

    @classmethod
    def of(cls, settings: Notify) -> Self | None:
        """Raises PlainviewError."""
        url, variable = settings.webhook, settings.webhook_from_env
        if variable:
            try:
                url = checked_webhook(secret_from_env(variable, "notify.webhook_from_env"))
            except ValueError as error:
                raise PlainviewError(f"notify.webhook_from_env: {variable} {error}") from None
            Redactor().add(url, pinned=True)
        secret = settings.secret_from_env and secret_from_env(settings.secret_from_env, "notify.secret_from_env")
        return cls(url, secret or "") if url else None

    def post(self, held: Approval) -> None:
        """Raises OSError or HTTPException if it was not accepted."""
        text = message(held)
        # Slack, Mattermost and Google Chat show `text`; Discord shows `content`.
        payload = {"version": FORMAT_VERSION, "event": "held", "text": text, "content": text}
        status = self._deliver(payload | {"approval": held_facts(held)})
        if status == HTTPStatus.BAD_REQUEST:  # Google Chat takes no field that it does not know.
            status = self._deliver({"text": text})
        if status >= 300:
            raise OSError(f"it answered with status {status}")

    def _deliver(self, payload: Mapping[str, object]) -> int:
        body = json.dumps(payload).encode()
        for pause in RETRY_SECONDS:
            with contextlib.suppress(OSError, http.client.HTTPException):
                if (status := self._send(body)) < 500 and status != HTTPStatus.TOO_MANY_REQUESTS:
                    return status
            time.sleep(pause)
        return self._send(body)

    def _send(self, body: bytes) -> int:
        headers = {"Content-Type": "application/json", "User-Agent": "plainview"}
        if self.secret:
            now = str(int(time.time()))
            signature = hmac.digest(self.secret.encode(), f"{now}.".encode() + body, "sha256").hex()
            headers |= {"Plainview-Timestamp": now, "Plainview-Signature": f"sha256={signature}"}
        origin, target = split_url(self.url)
        # Not urllib, which follows redirects and obeys proxy variables that may point at plainview itself.
        connect = http.client.HTTPSConnection if origin.scheme == "https" else http.client.HTTPConnection
        with contextlib.closing(connect(origin.host, origin.port, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("POST", target, body, headers)
            return connection.getresponse().status
