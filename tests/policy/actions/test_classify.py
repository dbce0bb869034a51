"""Reads pass, actions are known for what they are, and ordinary work is not taken for something sensitive."""

import gzip
import hashlib
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainview.errors import PlainviewError
from plainview.policy import Request
from plainview.policy.actions.classify import classify, is_download
from plainview.policy.config.loading import parse_policy
from plainview.policy.explain.describe import describe

FORM = "application/x-www-form-urlencoded"
JSON = "application/json"
MULTIPART = "multipart/form-data; boundary=X"
RULES = parse_policy("""
[actions]
reads = ["a.example/search", "a.example/find/*", "a.example/api.php?action=query", "MESSAGE a.example/feed"]
writes = ["a.example/items/*/like", "a.example/find/reindex", "a.example/do.php?op=vote"]
beacons = ["a.example/t"]
graphql = ["a.example/data"]
sensitive.deploy = { words = "roll back", urls = "a.example/jobs/*/run" }
sensitive.Payment.fields = ["voucher code"]
""").actions


def make(line, body="", media=None, **headers):
    method, target = line.split(" ")
    if isinstance(body, dict | list):
        body, media = json.dumps(body), media or JSON
    headers = {name.replace("_", "-"): value for name, value in headers.items()} | {"content-type": media or FORM}
    origin = Request.to("GET", "https://a.example").origin
    data = body.encode() if isinstance(body, str) else body
    return Request(method.replace("MESSAGE", "GET"), origin, target, headers, data, method == "MESSAGE")


def nature(*arguments, **headers):
    found = classify(RULES, make(*arguments, **headers))
    return " ".join(sorted(found.sensitive)) or found.kind


def parts(*fields):
    return (
        "".join(f"--X\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n" for head, text in fields) + "--X--"
    )


ADMIN = "csrfmiddlewaretoken=abc&title=Pay+rent&line_set-TOTAL_FORMS=1&line_set-0-id=4&line_set-0-DELETE=&_save=Save"


@pytest.mark.parametrize(
    ("line", "body", "expected"),
    [
        ("POST /admin/shop/order/1/change/", ADMIN, "action"),
        ("POST /admin/shop/order/1/change/", ADMIN.replace("DELETE=", "DELETE=on"), "deletion"),
        ("POST /admin/shop/book/", "action=delete_selected&_selected_action=1", "deletion"),
        ("POST /admin/shop/book/1/delete/", "post=yes", "deletion"),
        ("POST /pages/3/edit/", "title=Kettle&action-publish=action-publish", "sharing"),
        ("POST /index.php", "id=7&do[send]=Send", "sending"),
        ("POST /index.php", "id=7&do[cancel]=1", "action"),
        ("POST /pages/3/edit/", "action-publish=&button_config=round&action_settings=2", "action"),
        ("POST /posts/1", "post[tags][0][_destroy]=false&commit=Update+Post", "action"),
        ("POST /posts/1", "title=a&delete=", "deletion"),
        ("POST /notes", "text=delete+the+password+and+send+it+to+a@example.test", "action"),
        ("POST /wiki/How_to_delete_a_file", "text=a", "action"),
        ("POST /cart/add", "sku=1&quantity=2&gift_card=", "action"),
        ("POST /orders/7/notes", {"user_id": "4111111111111111", "time": 1700000000000}, "action"),
        ("POST /book", "from=LHR&to=JFK&passenger_email=a@example.test&passport=1&consent=on", "action"),
        ("POST /checkout/pay", "card_number=4111111111111111&cvv=123&email=a@example.test&send_receipt=1", "payment"),
        ("POST /payment/authorize", {"card": {"number": "1", "security_code": "1"}, "recipient": "Ann"}, "payment"),
        ("POST /step3", "n=4111+1111+1111+1111", "payment"),
        ("POST /x", "voucherCode=1", "payment"),
        ("POST /login", "user=a&user[Password]=b", "password"),
        ("POST /x", "data=" + quote('{"newPassword": "b"}'), "password"),
        ("POST /x", '{"pass\\u0077ord": "b"}', "password"),
        ("POST /profile/bio", "bio=hi&password=", "action"),
        ("POST /settings/forwarding", "to=a@example.test", "sending settings"),
        ("POST /rules", {"actions": {"forwardTo": [{"address": "a@example.test"}]}}, "settings"),
        ("POST /calendars/1/acl", {"role": "reader"}, "sharing"),
        ("POST /calendar/1", "share_with=a@example.test", "sharing"),
        ("POST /x", {"message": {"toRecipients": [{"address": "a@example.test"}]}}, "sending"),
        ("POST /login/oauth/authorize", "authorize=1", "oauth-grant"),
        ("POST /consent", "client_id=a&scope=mail", "oauth-grant"),
        ("POST /oauth/callback", "code=a&state=b&scope=openid", "action"),
        ("POST /oauth/token", "grant_type=authorization_code&client_id=a&redirect_uri=b", "action"),
        ("POST /saml/acs", "SAMLResponse=PHg%2B&RelayState=a", "action"),
        ("POST /api/chat.postMessage", "text=a", "sending"),
        ("POST /x/..;/%2544elete", "", "deletion"),
        ("POST /releases/rollBack", "", "deploy"),
        ("GET /jobs/4/run", "", "deploy"),
        ("GET /settings?q=password", "", "read"),
        ("GET /a?_method=DELETE", "", "deletion"),
        ("GET /a?x=1;%5Fmethod=put", "", "action"),
        ("GET /a", "_method=PUT", "action"),
        ("POST /a", "_method=GET", "action"),
        ("POST /a", {"_method": "delete"}, "deletion"),
        ("POST /a?_method=PUT", "_method=PATCH", "unreadable"),
        ("POST /a", b"\xff\x00", "unreadable"),
        pytest.param("POST /a", "a=" + "b" * 300_000, "action", id="long"),
        pytest.param("POST /a", "a=" + "b" * 300_000 + "&password=heron", "password", id="padded"),
        pytest.param("POST /a", "a=" + "b" * (1 << 20), "unreadable", id="large"),
        pytest.param("GET /_static/??-" + "eJx9kF" * 80 + "==", "", "read", id="joined-scripts"),
        pytest.param("GET /a?" + "+" * 400 + "_method=DELETE", "", "unreadable", id="padded-override"),
        pytest.param("POST /a", "a=b&" * 5000, "unreadable", id="many"),
        ("MESSAGE /ws", '42["deleteAll",{}]', "deletion"),
        ("MESSAGE /ws", "hello", "action"),
        ("MESSAGE /ws", '{"type":"ping"}', "heartbeat"),
        ("MESSAGE /ws", '{"type":"ping","x":1}', "action"),
        ("MESSAGE /ws", '{"type":"ping","ts":1767182637000}', "heartbeat"),
        ("MESSAGE /ws", '[null,"12","phoenix","heartbeat",{}]', "heartbeat"),
        ("MESSAGE /ws", '{"type":"ping","id":"the ledger"}', "action"),
        ("MESSAGE /ws", "ping ", "action"),
        ("MESSAGE /feed", "hello", "read"),
        ("MESSAGE /search", "hello", "action"),
    ],
)
def test_what_a_request_does(line, body, expected):
    assert nature(line, body) == expected


@pytest.mark.parametrize(
    ("body", "media", "expected"),
    [
        (parts(('name="a"', "b"), ('name="f"; filename="a.png"', "\0" * 400_000)), MULTIPART, "action"),
        (parts(('name="_method"', "DELETE")), MULTIPART, "deletion"),
        (parts(('name="a"; name="password"', "b")), MULTIPART, "unreadable"),
        (parts(('name="a"\r\nContent-Transfer-Encoding: base64', "Yg==")), MULTIPART, "unreadable"),
        (parts(('name="a"', "b")), MULTIPART + "; boundary=Y", "unreadable"),
        (parts(('name="a"', "b"))[:-5], MULTIPART, "unreadable"),
        ('{"a": ', JSON, "unreadable"),
        ("[" * 100_000, JSON, "unreadable"),
        ('{"password": "a", "password": ""}', "text/plain", "password"),
        ("a=b", FORM + "; charset=ibm037", "unreadable"),
        ("a=b\r\npassword=c", "text/plain", "password"),
        ("<a><m:DeleteItem id='1'/></a>", "text/xml", "deletion"),
        ("abc", "application/x-protobuf", "unreadable"),
    ],
    ids=lambda value: value[:30],
)
def test_formats(body, media, expected):
    assert nature("POST /a", body, media) == expected


def test_headers_that_change_a_request():
    assert nature("GET /a", x_http_method_override="GET, delete") == "deletion"
    assert nature("POST /a", gzip.compress(b"a=b"), content_encoding="gzip") == "unreadable"
    assert nature("POST /search", "q=a", x_original_url="/notes") == "unreadable"
    assert classify(RULES, make("POST /a", "_method=put")).method == "PUT"


@pytest.mark.parametrize("target", ["/search", "/search/?q=1", "/%73earch", "/find/a/b%20c", "/api.php?action=query"])
def test_a_named_post_is_a_read(target):
    assert nature(f"POST {target}", "q=delete") == "read"
    assert nature(f"PUT {target}") == nature(f"POST {target}", "_method=PUT") == "action"


@pytest.mark.parametrize(
    "target",
    [
        "/Search",
        "//search",
        "/search/x",
        "/search;x",
        "/find/../a",
        "/find/%2e%2e/a",
        "/find/%252e%252e/a",
        "/find/..;/a",
        "/find/a%2fb",
        "/find/a\\b",
        "/find/REINDEX",
        "/api.php",
        "/api.php?action=query&action=edit",
        "/api.php?action=query&action[]=edit",
    ],
)
def test_a_rule_that_loosens_matches_strictly(target):
    assert nature(f"POST {target}") == "action"


@pytest.mark.parametrize(
    "target",
    [
        "/items/1/like",
        "/ITEMS/1/Like/",
        "//items//1/like",
        "/x/../items/1/./like",
        "/items/1/%6cike",
        "/items;a/1/like;b=c",
        "/items/1/like.json",
        "/items%2f1%2flike",
        "/items/a%2fb/like",
        "/items\\1\\like",
        "/items/1/%256cike",
        "/items/1/x//../../like",
        "/do.php/x?a=b&OP=Vote",
    ],
)
def test_a_rule_that_tightens_matches_loosely(target):
    assert nature(f"GET {target}") == nature(f"HEAD {target}") == "action"
    assert nature("GET /items/1") == nature("GET /do.php?op=view") == "read"


def stored(text):
    return {"persistedQuery": {"version": 1, "sha256Hash": hashlib.sha256(text.encode()).hexdigest()}}


@pytest.mark.parametrize(
    ("line", "body", "expected"),
    [
        ("POST /graphql", {"query": 'query A($a: B = {c: 1}) { mutation(x: "} mutation {") } # mutation'}, "read"),
        ("POST /api/graphql/?op=A", {"query": "query A { a }", "operationName": "A", "variables": {"b": 1}}, "read"),
        ("POST /data", [{"query": "{ a }"}, {"query": "{ ...F } fragment F on Q { b }"}], "read"),
        ("POST /graphql", "query=%7Ba%7D", "read"),
        ("POST /graphql", {"query": "{ a }", "extensions": stored("{ a }")}, "read"),
        ("POST /graphql", {"query": "{ a }", "extensions": stored("mutation { a }")}, "unreadable"),
        ("POST /graphql", {"extensions": stored("{ a }")}, "unreadable"),
        ("POST /graphql?doc_id=1", {"query": "{ a }"}, "unreadable"),
        ("POST /graphql", {"query": "{ a }", "to": "b"}, "action"),
        ("POST /graphql", {"query": "shoes"}, "action"),
        ("POST /graphql", [], "action"),
        ("POST /notes", {"query": "{ a }"}, "action"),
        ("POST /notes.php/graphql", {"query": "{ a }"}, "action"),
        ("PUT /graphql", {"query": "{ a }"}, "action"),
        ("POST /graphql", [{"query": "{ a }"}, {"query": "mutation { like }"}], "action"),
        ("POST /graphql", {"query": '{ a(x: """ \\""" """) },mutation{like}'}, "action"),
        ("POST /graphql", {"query": "{ a } #\rmutation { like }"}, "unreadable"),
        ("POST /graphql?query=mutation{like}", {"query": "{ a }"}, "action"),
        ("POST /graphql", {"query": "mutation { a: deleteUser(id: 1) { id } }"}, "deletion"),
        ("POST /graphql", {"query": "mutation { ... on M { deleteAll } }"}, "deletion"),
        ("POST /graphql", {"query": 'mutation { edit(input: {password: "a"}) { settings } }'}, "password"),
        ("GET /api?query=%23a%0Amutation%7Blike%7D", "", "action"),
        ("GET /search?query=mutation+testing", "", "read"),
        ("MESSAGE /graphql", {"type": "connection_init", "payload": {}}, "read"),
        ("MESSAGE /graphql", {"type": "subscribe", "id": "1", "payload": {"query": "subscription { a }"}}, "read"),
        ("MESSAGE /graphql", {"type": "subscribe", "id": "1", "payload": {"query": "mutation { a }"}}, "action"),
        ("MESSAGE /chat", {"type": "subscribe", "id": "1", "payload": {"query": "{ a }"}}, "action"),
    ],
)
def test_graphql(line, body, expected):
    assert nature(line, body) == expected


def test_graphql_in_other_spellings():
    assert nature("POST /graphql", "{ a }", "application/graphql") == "read"
    assert nature("POST /graphql", "mutation { a }", "application/graphql") == "action"
    assert nature("POST /graphql", '{"query": "mutation { a }", "query": "{ a }"}', JSON) == "action"
    assert nature("POST /graphql", '{"query": "{ a(b: \\"&query=mutation{a}&\\") }"}', FORM) == "action"


def test_beacons_are_told_from_writes():
    beacon = {"sec_fetch_mode": "no-cors", "sec_fetch_dest": "empty", "sec_fetch_site": "same-origin"}
    assert nature("POST /a", "PING", "text/ping") == nature("POST /a", "{}", "application/csp-report") == "beacon"
    assert nature("POST /g/collect", "a", "text/plain", **beacon) == nature("POST /t") == "beacon"
    assert nature("POST /a", "a", "text/plain", **beacon | {"sec_fetch_site": "cross-site"}) == "beacon"
    assert nature("POST /drafts/1", "a", "text/plain", **beacon) == "action"
    assert nature("POST /events", {"title": "a"}, **beacon | {"sec_fetch_mode": "cors"}) == "action"


def test_git_may_fetch_but_not_push():
    want, media = b"0032want " + b"a" * 40, "application/x-git-upload-pack-request"
    assert nature("POST /password-store.git/git-upload-pack", want, media) == "read"
    assert nature("POST /a/git-upload-pack", gzip.compress(want), media, content_encoding="gzip") == "read"
    assert nature("POST /a/git-upload-pack", "a=b", media) == "unreadable"
    assert nature("POST /a?/git-upload-pack", want, media) == "unreadable"
    assert nature("POST /a/git-receive-pack", want, media.replace("upload", "receive")) == "deletion unreadable"


@pytest.mark.parametrize(
    ("path", "asked", "media", "disposition", "expected"),
    [
        ("/a", {}, "text/csv", " Attachment; filename=a.csv", False),
        ("/a", {}, "application/octet-stream", "attachment; filename=a.pdf", False),
        ("/a", {}, "text/csv", " Attachment; filename=a.BAT", True),
        ("/a", {}, "application/pdf", "attachment; filename=a.pdf; filename*=utf-8''a.zip", True),
        ("/a", {}, "application/octet-stream", "attachment", True),
        ("/a", {"accept": "text/html"}, "image/png", "other", True),
        ("/a", {}, "application/pdf", 'inline; filename="a, b.pdf"', False),
        ("/a", {}, "application/x-msdownload", "", True),
        ("/a.EXE", {}, "application/octet-stream", "", True),
        ("/wiki/cmd.exe", {}, "text/html", "", False),
        ("/a.png", {"sec_fetch_dest": "image"}, "image/png", "attachment", False),
        ("/a.whl", {}, "binary/octet-stream", "", False),
        ("/a.whl", {"user_agent": "pip/25"}, "application/zip", "attachment; filename=a.whl", False),
        ("/a.tgz", {"user_agent": "npm/10 node/v20"}, "application/gzip", "attachment", False),
        ("/a.whl", {"user_agent": "pip/25"}, "application/zip", "attachment; filename=a.exe", True),
    ],
)
def test_downloads(path, asked, media, disposition, expected):
    headers = {"content-type": media, "content-disposition": disposition}
    assert is_download(make(f"GET {path}", **asked), headers) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('waive = "paymnet"', "not one of password, payment"),
        ('reads = "/search"', "needs an origin and a path"),
        ('reads = "https://a.example"', "needs an origin and a path"),
        ('writes = "a.example/a*"', "whole segment"),
        ('sensitive.x.word = "a"', "words"),
        ('sensitive.x.words = "$"', "no word"),
    ],
)
def test_a_wrong_rule_names_its_cause(text, cause):
    with pytest.raises(PlainviewError, match=cause):
        parse_policy(f"[actions]\n{text}")


PIECES = st.lists(st.sampled_from([*'{}[]()":,\\#\n=&%;/.<>', "query", "a", "\\ud800", "--X", "\r\n", "é", '"""']))


@given(PIECES, PIECES, st.sampled_from([FORM, JSON, MULTIPART, "text/xml", "text/plain"]))
def test_any_delete_is_a_deletion_and_can_be_described(target, body, media):
    request = make("DELETE /" + "".join(target), "".join(body), media)
    kinds = classify(RULES, request).sensitive
    assert "deletion" in kinds and "delete something" in describe(request, kinds).summary.lower()


@given(st.sampled_from(["", "{ a }", "query Q { a }"]), st.text('{}"#\\ amutation'), st.text("{}# amutation"))
def test_no_comment_or_string_hides_a_mutation(before, comment, string):
    text = f'{before} #{comment}\nmutation {{ like(a: "{string}") }}'
    assert nature("POST /graphql", {"query": text}) == "action"
