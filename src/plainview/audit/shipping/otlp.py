"""Sends the entries of a log, or of its copy, to an OpenTelemetry collector. Needs the `otlp` extra."""

import json
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import batched
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import LogRecord, SeverityNumber
from opentelemetry.sdk.logs import ReadableLogRecord
from opentelemetry.sdk.logs.export import LogRecordExportResult
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from pydantic import TypeAdapter, ValidationError

from plainview.audit import format as stored
from plainview.audit import signing
from plainview.audit.format import Entry
from plainview.audit.lines import is_refusal, risk_of
from plainview.audit.reading import Position, read_lines
from plainview.detect.values import ALERT_RISK
from plainview.errors import PlainviewError

_BATCH = 200
_LOGS_PATH = "/v1/logs"
_SCOPE = InstrumentationScope("plainview.audit")
_CURSORS = TypeAdapter(dict[str, Position])
# The names that OpenTelemetry's conventions give these fields.
_CONVENTIONS = {"method": "http.request.method", "url": "url.full", "status": "http.response.status_code"}


class NotTakenError(PlainviewError):
    """The collector did not take a batch, which the next export sends again."""


class Export:
    """`cursor` is the file that remembers how far each log has been sent. With no `endpoint`, OTEL_* names one."""

    def __init__(self, endpoint: str | None, cursor: Path) -> None:
        if endpoint and not endpoint.lower().startswith(("http://", "https://")):
            raise PlainviewError("--endpoint takes the URL of an OTLP/HTTP collector, such as http://localhost:4318")
        self._exporter = OTLPLogExporter(endpoint and endpoint.rstrip("/").removesuffix(_LOGS_PATH) + _LOGS_PATH)
        self._file = cursor.expanduser()
        try:
            self._sent = _CURSORS.validate_json(self._file.read_bytes()) if self._file.exists() else {}
        except ValidationError as error:
            raise PlainviewError(f"{cursor} is not a cursor; delete it to send every entry again") from error

    def send_new(self, folder: Path) -> Iterator[int]:
        """Yields the size of each batch that the collector has taken. Raises NotTakenError and OSError."""
        chain = signing.chain_name(signing.read_public_key(folder / stored.PUBLIC_KEY_FILE))
        own = Resource.create({"service.name": "plainview", "service.instance.id": chain})
        resource = own.merge(OTELResourceDetector().detect())
        for batch in batched(read_lines(folder, self._sent.get(chain)), _BATCH):
            records = [ReadableLogRecord(_record(line, entry), resource, _SCOPE) for line, entry, _ in batch]
            if self._exporter.export(records) is not LogRecordExportResult.SUCCESS:
                raise NotTakenError(f"the collector did not take entry {batch[0][1]['seq']} of {folder}")
            self._sent[chain] = batch[-1][2]
            self._save()
            yield len(batch)

    def _save(self) -> None:
        self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
        (draft := self._file.with_name(f".{self._file.name}.draft")).write_bytes(_CURSORS.dump_json(self._sent))
        draft.replace(self._file)


def _record(line: bytes, entry: Entry) -> LogRecord:
    """The body is the line itself, so that what a collector has stored can still be verified."""
    is_warning = is_refusal(entry) or risk_of(entry) >= ALERT_RISK or entry["event"] in ("held", "security-alert")
    severity = "ERROR" if entry["event"] == stored.DAMAGED else "WARN" if is_warning else "INFO"
    names = _CONVENTIONS if entry["event"] in ("request", "action", "fetch") else {"url": _CONVENTIONS["url"]}
    return LogRecord(
        timestamp=round(datetime.fromisoformat(entry["time"]).timestamp() * 1e6) * 1000,
        observed_timestamp=time.time_ns(),
        severity_text=severity,
        severity_number=SeverityNumber[severity],
        event_name=f"plainview.{entry['event']}",
        body=line.decode(errors="replace").removesuffix("\n"),
        attributes={
            names.get(name, f"plainview.{name}"): value
            if isinstance(value, str | bool) or _fits(value)
            else json.dumps(value)
            for name, value in entry.items()
            if name not in ("v", "time", "mac") and value is not None
        },
    )


def _fits(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 1 << 63)
