"""What leaves for the open web has headers of the proxy's making. No connection is involved."""

import pytest
from mitmproxy import http
from mitmproxy.test import tflow

from plainview.content.values import Settings
from plainview.policy import Decision, Policy, Request, Task
from plainview.proxy.exchange import Exchange
from plainview.proxy.stages.block.narrowing import Narrowing

SENT = {"hOsT": "WEB.test", "Accept-Language": "salaries", "Accept": "image/salaries", "Cookie": "d=salaries"}
NARROWED = {
    "User-Agent": "Mozilla/5.0",
    "Host": "web.test",
    "Accept": "image/webp,image/svg+xml,image/*,*/*;q=0.8",
    "Accept-Encoding": "identity",
}


@pytest.mark.parametrize(("compose", "expected"), [(False, NARROWED), (True, SENT)])
def test_headers_are_rebuilt_only_under_the_rule(compose, expected):
    flow, request = tflow.tflow(), Request.to("GET", "https://web.test/a.png", SENT)
    flow.request.headers = http.Headers([(name.encode(), value.encode()) for name, value in SENT.items()])
    exchange = Exchange(flow, Policy(allow=["*"], open_web={"compose": compose}), request, Settings(), Task(id="t"))
    exchange.decision = Decision("allow", reach="public")
    with pytest.raises(StopIteration):  # It awaits nothing, and Playwright may have a loop running in this thread.
        Narrowing(None).request(exchange).send(None)
    assert dict(flow.request.headers) == expected
