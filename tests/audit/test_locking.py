"""A stuck holder of the log's lock stops requests, is named, and stops nothing once it lets go."""

import fcntl
import os

from support.proxy import running_proxy

from plainview.audit import read_entries, snapshot, verify


def test_requests_are_refused_with_the_cause_and_then_pass_again(site, monkeypatch):
    monkeypatch.setattr(snapshot, "PATIENCE_SECONDS", 0)
    url = site.serve("/", "<p>Open from nine.")
    with running_proxy(site.url) as proxy:
        with (proxy.state_dir / "audit.head").open() as head:
            fcntl.flock(head, fcntl.LOCK_EX)
            replies = [proxy.fetch(url) for _ in range(3)]
            assert list(read_entries(proxy.state_dir))
        assert [reply.blocked for reply in replies] == ["audit-failed"] * 3
        assert f"process {os.getpid()} holds the lock" in replies[-1].text
        assert len(site.received) <= 1
        assert proxy.fetch(url).status == 200
        assert proxy.audit("log-resumed")[0]["missed"] >= 3 and verify(proxy.state_dir).problems == []
