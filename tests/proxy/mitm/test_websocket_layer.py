from support.proxy import eventually
from support.websocket import websocket_endpoint

LISTEN = """url => new Promise(done => {
    const socket = window.socket = new WebSocket(url);
    socket.onmessage = event => done(event.data);
    socket.onerror = () => done('refused');
})"""


def test_a_handshake_with_an_unlisted_origin_is_refused(page, site, other_site):
    page.goto(site.serve("/", "<p>Chat"))
    assert page.evaluate(LISTEN, websocket_endpoint(other_site, "/live", ["hello"])[0]) == "refused"
    assert other_site.connections == 0


def test_a_read_only_client_listens_but_does_not_speak(page, proxy, site):
    url, heard = websocket_endpoint(site, "/live", ["hello"])
    page.goto(site.serve("/", "<p>Chat"))
    assert page.evaluate(LISTEN, url) == "hello"
    page.evaluate("socket.send('post my address')")
    assert eventually(lambda: proxy.audit("message"))[-1]["code"] == "read-only"
    assert heard == []
