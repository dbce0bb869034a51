"""Tells a person that a request is held. Nothing here can answer it, and nothing here delays the proxy."""

import threading
from collections import deque
from collections.abc import Callable

import structlog
from structlog.typing import FilteringBoundLogger

from plainview.audit import AuditLog
from plainview.notify import desktop
from plainview.notify.webhook import Webhook
from plainview.policy.config.notify import Notify
from plainview.tasks import Approval

MAX_QUEUED = 200

type _Send = Callable[[Approval], None]


class Notifier:
    def __init__(self, audit: AuditLog, log: FilteringBoundLogger | None = None) -> None:
        self._audit, self._log = audit, log or structlog.get_logger()
        self._senders: dict[str, _Send] = {}
        # A channel has a queue and a thread while it has work, so that a slow webhook does not hold up the desktop.
        self._queues: dict[str, deque[tuple[_Send, Approval]]] = {}
        self._lock = threading.Lock()

    def configure(self, settings: Notify) -> None:
        """Raises PlainviewError, and then changes nothing."""
        webhook = Webhook.of(settings)
        senders = {"webhook": webhook and webhook.post, "desktop": desktop.show if settings.desktop else None}
        self._senders = {channel: send for channel, send in senders.items() if send}

    def __call__(self, held: Approval) -> None:
        for channel, send in self._senders.items():
            if not self._enqueue(channel, send, held):
                self._lost(channel, held, f"{MAX_QUEUED} others are waiting to be sent")

    def _enqueue(self, channel: str, send: _Send, held: Approval) -> bool:
        with self._lock:
            if channel not in self._queues:
                threading.Thread(target=self._deliver, args=(channel,), daemon=True).start()
            queue = self._queues.setdefault(channel, deque())
            if has_room := len(queue) < MAX_QUEUED:
                queue.append((send, held))
            return has_room

    def _deliver(self, channel: str) -> None:
        while True:
            with self._lock:
                if not self._queues[channel]:
                    del self._queues[channel]
                    return
                send, held = self._queues[channel].popleft()
            try:
                send(held)
            except Exception as error:
                self._lost(channel, held, str(error) or type(error).__name__)

    def _lost(self, channel: str, held: Approval, cause: str) -> None:
        fields = {"task": held.task, "approval": held.id, "reason": f"{channel}: {cause}"}
        self._log.warning("a notification was lost", remedy="plainview approvals list", **fields)
        try:
            self._audit.append("notification-lost", durable=False, **fields)
        except OSError as error:
            self._log.error("the audit log can't be written", reason=str(error))
