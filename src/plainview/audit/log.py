"""The audit log, as the proxy, the commands and the Python API write it."""

import contextlib
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from plainview.audit.chain import Chain
from plainview.audit.evidence import Evidence
from plainview.audit.format import OWN_EVENTS, OWN_FIELDS, RESUMED, Entry
from plainview.audit.settings import AuditSettings
from plainview.errors import PlainviewError
from plainview.secrets.redaction import Redactor
from plainview.system.state_dir import prepare_state_dir


class AuditError(OSError):
    """An entry could not be written. The log stays valid, and a later append may succeed."""


class AuditLog:
    """Appends to DIR/audit.jsonl. Any number of threads and processes may share one folder."""

    # Appends that have failed since the last one that did not.
    _missed = 0

    def __init__(self, state_dir: Path, settings: AuditSettings | None = None) -> None:
        """Raises PlainviewError if the log can't be opened."""
        self._settings = settings = settings or AuditSettings()
        self.redactor = Redactor(settings.mask_personal_data)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._unsigned = False
        self.state_dir = state_dir = prepare_state_dir(state_dir)
        self.evidence = Evidence(state_dir, settings)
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

        Raises AuditError.
        """
        if event in OWN_EVENTS or not OWN_FIELDS.isdisjoint(fields):
            raise ValueError(f"the audit log keeps these names for itself: {sorted(OWN_EVENTS | OWN_FIELDS)}")
        fields = self.redactor.fields(fields)
        with self._lock:
            try:
                with self._chain:
                    self._unsigned = True
                    self._resume()
                    self._chain.append(event, fields)
                    if durable:
                        self._chain.sync()
            except OSError as error:
                self._missed += 1
                raise AuditError(*error.args) from error

    def require_room(self) -> None:
        """Raises AuditError for as long as appends fail. It costs nothing while they succeed."""
        if self._missed:
            try:
                with self._lock, self._chain:
                    self._resume()
            except OSError as error:
                raise AuditError(*error.args) from error

    def checkpoint(self) -> Entry:
        """Sign the log as it stands. Kept elsewhere, the result shows later that nothing up to here has changed."""
        with self._lock, self._chain:
            checkpoint = self._chain.checkpoint()
            self._chain.sync()
            self._unsigned = False
        return checkpoint

    def keep_tended(self, forget: Callable[[float], None] = lambda before: None) -> None:
        """Until it is closed, sign the log's end and apply the retention even while nothing is appended.

        `forget` deletes what is kept elsewhere and is older than the time that it is given.
        """

        def tend() -> None:
            self._prune_evidence()
            while not self._closed.wait(self._settings.checkpoint_seconds):
                with contextlib.suppress(OSError), self._lock:  # Appends report a full disk.
                    if not self._closed.is_set():
                        with self._chain:
                            self._chain.tend()
                if self._settings.retention_days is not None:
                    with contextlib.suppress(PlainviewError):
                        forget(self._settings.oldest_kept())
                self._prune_evidence()

        threading.Thread(target=tend, daemon=True).start()

    def close(self) -> None:
        """Sign what was appended, if the disk allows, and release the files."""
        self._closed.set()
        if self._unsigned:
            with contextlib.suppress(OSError):
                self.checkpoint()
        with self._lock:
            self._chain.close()

    def _prune_evidence(self) -> None:
        with contextlib.suppress(OSError):
            self.evidence.prune()

    def _resume(self) -> None:
        if self._missed:
            self._chain.append(RESUMED, {"missed": self._missed})
            self._missed = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
