"""Counts what passes. No label holds a URL, a host or a task, so the number of series is bounded."""

import time

from mitmproxy import http
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from plainview.detect.values import ALERT_RISK, NOTE_RISK
from plainview.policy import Decision
from plainview.proxy.exchange import Exchange

_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)


class Traffic:
    """An addon. It comes after the pipeline, and so sees each exchange as it ended."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.in_flight: set[http.HTTPFlow] = set()
        ProcessCollector(registry=registry)
        self._requests = Counter("plainview_requests", "Requests judged.", ["verdict", "code"], registry=registry)
        self._flagged = Counter("plainview_flagged", "Responses with flagged text.", ["level"], registry=registry)
        self._failures = Counter("plainview_origin_failures", "Allowed, but not answered.", registry=registry)
        self._seconds = Histogram("plainview_request_seconds", "Time to answer.", buckets=_BUCKETS, registry=registry)
        self.held = Counter("plainview_held", "Requests held for a person.", registry=registry)
        self.store_up = Gauge("plainview_store_up", "1 if the task store answers.", registry=registry)
        self.draining = Gauge("plainview_draining", "1 after SIGTERM.", registry=registry)
        in_flight = Gauge("plainview_requests_in_flight", "Requests not yet answered.", registry=registry)
        in_flight.set_function(lambda: len(self.in_flight))

    def count(self, decision: Decision | None) -> None:
        refused = decision and not decision.allowed
        self._requests.labels(*(("block", decision.code) if decision and refused else ("allow", ""))).inc()

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if (exchange := Exchange.of(flow)) and not exchange.parent:
            self.in_flight.add(flow)

    def response(self, flow: http.HTTPFlow) -> None:
        if flow not in self.in_flight or not (exchange := Exchange.of(flow)):
            return
        self.in_flight.remove(flow)
        self.count(exchange.decision)
        self._seconds.observe(time.time() - flow.request.timestamp_start)
        if exchange.failure:
            self._failures.inc()
        if exchange.risk >= NOTE_RISK:
            self._flagged.labels("alert" if exchange.risk >= ALERT_RISK else "note").inc()

    def error(self, flow: http.HTTPFlow) -> None:
        self.response(flow)
