"""The audit log, as the proxy, the commands and the Python API write it."""

import contextlib
import threading
from pathlib import Path
from typing import Any, Self

from plainview.audit.chain import Chain
from plainview.audit.format import OWN_EVENTS, OWN_FIELDS, Entry
from plainview.audit.redaction import Redactor
from plainview.audit.settings import AuditSettings
from plainview.errors import PlainviewError
from plainview.state import prepare_state_dir


class AuditLog:
    """Appends to DIR/audit.jsonl. Any number of threads and processes may share one folder."""

    def __init__(self, state_dir: Path, settings: AuditSettings | None = None) -> None:
        """Raises PlainviewError if the log can't be opened."""
        settings = settings or AuditSettings()
        self.redactor = Redactor(settings.mask_personal_data)
        self._lock = threading.Lock()
        self._unsigned = False
        state_dir = prepare_state_dir(state_dir)
        try:
            with contextlib.ExitStack() as on_failure:
                self._chain = Chain(state_dir, settings)
                on_failure.callback(self._chain.close)
                with self._chain:
                    self._chain.publish_key()
                    self._chain.prune()
                on_failure.pop_all()
        except OSError as error:
            raise PlainviewError(f"can't write the audit log in {state_dir}: {error.strerror or error}") from error

    def append(self, event: str, /, *, durable: bool = False, **fields: Any) -> None:
        """Add one entry, redacted. Once this returns it survives a kill, and with `durable` a power cut too.

        Raises OSError if it could not be written; the log stays valid, and a later append may succeed.
        """
        if event in OWN_EVENTS or not OWN_FIELDS.isdisjoint(fields):
            raise ValueError(f"the audit log keeps these names for itself: {sorted(OWN_EVENTS | OWN_FIELDS)}")
        fields = self.redactor.fields(fields)
        with self._lock, self._chain:
            self._unsigned = True
            self._chain.append(event, fields)
            if durable:
                self._chain.sync()

    def checkpoint(self) -> Entry:
        """Sign the log as it stands. Kept elsewhere, the result shows later that nothing up to here has changed."""
        with self._lock, self._chain:
            checkpoint = self._chain.checkpoint()
            self._chain.sync()
            self._unsigned = False
        return checkpoint

    def close(self) -> None:
        """Sign what was appended, if the disk allows, and release the files."""
        if self._unsigned:
            with contextlib.suppress(OSError):
                self.checkpoint()
        with self._lock:
            self._chain.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
