"""A page may write as it unloads, and cancel the request at once. That is judged and sent like any other write."""

import pytest
from h2.events import PingAckReceived
from support.proxy import eventually, running_proxy
from support.raw import connect, head, http2_client
from support.site import Site

POLICY = 'mode = "action"\ntrust.medium = ["127.0.0.1:*"]\nactions.budget = 100'
# So long that it is searched off the event loop, which lets the cancellation overtake it.
DRAFT = b"text=" + b"kettle+" * 4000


@pytest.fixture(scope="module")
def proxy(certificate):
    with running_proxy("127.0.0.1:*", policy=POLICY, upstream_ca=certificate[0]) as proxy:
        yield proxy


@pytest.fixture(params=["hangs up", "resets its stream"])
def parting(request, proxy, certificate):
    """A site, and a function that posts to it as a client that does not wait. It returns the audit entry."""
    is_http2, kind = request.param != "hangs up", "application/x-www-form-urlencoded"

    def post(path, *, is_whole=True):
        url, length = site.url + path, len(DRAFT) + (not is_whole)
        if is_http2:
            client, state, fields = http2_client(proxy, url, "POST")
            state.send_headers(1, [*fields, ("content-type", kind)])
            state.send_data(1, DRAFT[:16000])
            state.send_data(1, DRAFT[16000:], end_stream=is_whole)
            state.ping(b"all read")
            client.sendall(state.data_to_send())
            while not any(isinstance(event, PingAckReceived) for event in state.receive_data(client.recv(65536))):
                pass
            state.reset_stream(1)
            client.sendall(state.data_to_send())
        else:
            client = connect(
                proxy.port, head(url, "POST", f"Content-Type: {kind}", f"Content-Length: {length}") + DRAFT
            )
            client.close()
        with client:
            (entry,) = eventually(lambda: [entry for entry in proxy.audit() if entry["url"] == url])
        return entry

    with Site(tls=certificate[1] if is_http2 else None) as site:
        yield site, post


def test_an_allowed_write_arrives(parting):
    site, post = parting
    post("/draft")
    assert [one.body for one in eventually(lambda: site.received)] == [DRAFT]


@pytest.mark.parametrize(("path", "is_whole"), [("/account/delete", True), ("/draft", False)], ids=["held", "cut"])
def test_no_other_write_does(parting, path, is_whole):
    site, post = parting
    assert post(path, is_whole=is_whole)["verdict"] == "block"
    assert not site.received
