"""Look-ups, seen from inside a proxy whose resolver is replaced by one that keeps a record."""

import pytest
from support.proxy import running_proxy

# The first answer for a name is the site's address, and every later one leads to the other site.
REBINDING_RESOLVER = """
import socket
real, seen = socket.getaddrinfo, set()
def getaddrinfo(host, *rest, **options):
    if str(host).endswith(".test"):
        with open({log!r}, "a") as log:
            print(host, file=log)
        host, _ = "127.0.0.2" if host in seen else "127.0.0.1", seen.add(host)
    return real(host, *rest, **options)
socket.getaddrinfo = getaddrinfo
"""


@pytest.fixture
def lookups(tmp_path, monkeypatch):
    log = tmp_path / "lookups"
    log.touch()
    (tmp_path / "sitecustomize.py").write_text(REBINDING_RESOLVER.format(log=str(log)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    return lambda: log.read_text().split()


def test_a_name_is_resolved_once_and_only_after_every_check(site, lookups):
    site.serve("/", "<p>Open")
    with running_proxy("shop.test:*") as proxy:
        assert proxy.fetch(f"http://secret.elsewhere.test:{site.port}/").blocked == "not-allowed"
        assert proxy.fetch(f"http://shop.test:{site.port}/", "POST", b"a=1").blocked == "read-only"
        assert lookups() == []
        assert "Open" in proxy.fetch(f"http://shop.test:{site.port}/").text
    assert lookups() == ["shop.test"]
