"""HTTPS_PROXY is not followed, and whoever needs it is told so."""

import socket

import pytest
from support.proxy import eventually, running_proxy

from plainview.errors import PlainviewError


@pytest.fixture
def free_port(monkeypatch):
    for name in ("https_proxy", "http_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def unreachable(proxy):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        return proxy.fetch(f"http://127.0.0.1:{closed.getsockname()[1]}/")


def test_the_start_and_each_failure_name_the_option(free_port):
    with running_proxy("127.0.0.1:*", variables={"HTTPS_PROXY": f"http://ann:kettle@127.0.0.1:{free_port}"}) as proxy:
        reply = unreachable(proxy)
        assert "--upstream-proxy" in reply.text and "kettle" not in reply.text + str(proxy.events)
        eventually(lambda: [event for event in proxy.events if event["event"] == "proxy variable ignored"])


def test_its_own_address_is_neither_followed_nor_mentioned(free_port, site):
    with running_proxy("127.0.0.1:*", port=free_port, variables={"https_proxy": f"localhost:{free_port}"}) as proxy:
        assert proxy.fetch(site.serve("/", "Open")).status == 200
        assert "--upstream-proxy" not in unreachable(proxy).text + str(proxy.events)


def test_it_does_not_start_as_its_own_upstream_proxy(free_port):
    with pytest.raises(PlainviewError, match="own address"):
        running_proxy(port=free_port, arguments=[f"--upstream-proxy=localhost:{free_port}"]).__enter__()
