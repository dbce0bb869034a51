"""`plainview audit export` sends each entry once, from a copy too, in a form that still verifies."""

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from typer.testing import CliRunner

from plainview.audit import AuditLog, verify
from plainview.audit.signing import read_public_key
from plainview.cli import build_app
from plainview.errors import PlainviewError


def audit(*arguments):
    return CliRunner().invoke(build_app(), ["audit", *map(str, arguments)], catch_exceptions=False)


def records(site):
    requests = [ExportLogsServiceRequest.FromString(request.body) for request in site.received]
    return [r for request in requests for logs in request.resource_logs for s in logs.scope_logs for r in s.log_records]


def test_a_copy_is_exported_and_a_refused_batch_is_sent_again(site, tmp_path):
    state, copy, stored = tmp_path / "state", tmp_path / "copy", tmp_path / "stored"
    export = ("export", "--state-dir", copy, "--endpoint", site.url + "/", "--cursor", tmp_path / "cursor.json")
    for round_ in range(2):
        with AuditLog(state) as log:
            log.append("request", method="GET", url=f"https://example.test/{round_}", verdict="block", kinds=["a"])
        audit("copy", copy, "--state-dir", state)
        if not round_:
            site.serve("/v1/logs", b"", status=400)
            with pytest.raises(PlainviewError, match="did not take entry 1 "):
                audit(*export)
            site.received.clear()
            site.serve("/v1/logs", b"")
        audit(*export)
    assert audit(*export).output == "Sent 0 entries.\n"
    refusals = [record for record in records(site) if record.event_name == "plainview.request"]
    urls = [pair.value.string_value for record in refusals for pair in record.attributes if pair.key == "url.full"]
    assert (urls, refusals[0].severity_text) == (["https://example.test/0", "https://example.test/1"], "WARN")
    stored.mkdir()
    (stored / "audit.jsonl").write_text("".join(record.body.string_value + "\n" for record in records(site)))
    assert verify(stored, read_public_key(state / "audit.pub")).problems == []
