"""Tells a person that a request is held. Nothing here can answer it, and nothing here delays the proxy."""

import queue
import threading
from collections.abc import Callable

import structlog

from plainview.audit import AuditLog
from plainview.notify import desktop
from plainview.notify.webhook import Webhook
from plainview.policy.notify import Notify
from plainview.tasks import Approval

MAX_QUEUED = 200

log = structlog.get_logger()

type _Send = Callable[[Approval], None]


class Notifier:
    def __init__(self, audit: AuditLog) -> None:
        self._audit = audit
        self._senders: dict[str, _Send] = {}
        # One for each channel, so that a slow webhook does not hold up the desktop.
        self._queues: dict[str, queue.Queue[tuple[_Send, Approval]]] = {}

    def configure(self, settings: Notify) -> None:
        """Raises PlainviewError, and then changes nothing."""
        webhook = Webhook.of(settings)
        senders = {"webhook": webhook and webhook.post, "desktop": desktop.show if settings.desktop else None}
        self._senders = {channel: send for channel, send in senders.items() if send}

    def __call__(self, held: Approval) -> None:
        for channel, send in self._senders.items():
            if channel not in self._queues:
                self._queues[channel] = queue.Queue(MAX_QUEUED)
                threading.Thread(target=self._deliver, args=(channel,), daemon=True).start()
            try:
                self._queues[channel].put_nowait((send, held))
            except queue.Full:
                self._lost(channel, held, f"{MAX_QUEUED} others are waiting to be sent")

    def _deliver(self, channel: str) -> None:
        while True:
            send, held = self._queues[channel].get()
            try:
                send(held)
            except Exception as error:
                self._lost(channel, held, str(error) or type(error).__name__)

    def _lost(self, channel: str, held: Approval, cause: str) -> None:
        fields = {"task": held.task, "approval": held.id, "reason": f"{channel}: {cause}"}
        log.warning("a notification was lost", remedy="plainview approvals list", **fields)
        try:
            self._audit.append("notification-lost", durable=False, **fields)
        except OSError as error:
            log.error("the audit log can't be written", reason=str(error))
