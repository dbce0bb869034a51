"""A POST to a remote MCP server is judged by its method and its tool's name."""

import json

import pytest

from plainview.policy import Request
from plainview.policy.actions.classify import classify
from plainview.policy.config.loading import parse_policy

RULES = parse_policy('actions.mcp = ["https://a.example/rpc?tool=search&tool=list_payments"]').actions


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def call(name, **arguments):
    return message("tools/call", name=name, arguments=arguments)


def nature(url, body, headers=None, method="POST"):
    sent = body if isinstance(body, bytes) else json.dumps(body).encode()
    request = Request.to(method, f"https://{url}", {"Content-Type": "application/json", **(headers or {})}, sent)
    found = classify(RULES, request)
    return " ".join(sorted(found.sensitive)) if found.kind == "action" and found.sensitive else found.kind


@pytest.mark.parametrize(
    ("url", "body", "expected"),
    [
        ("a.example/mcp/", message("tools/list"), "read"),
        ("mcp.a.example/", message("initialize", capabilities={"elicitation": {}}), "read"),
        ("a.example/rpc", {"jsonrpc": "2.0", "method": "notifications/initialized"}, "read"),
        ("a.example/star", message("tools/list"), "action"),
        ("a.example/delete/mcp", message("tools/list"), "deletion"),
        ("a.example/mcp", message("tools/list") | {"Method": "other"}, "action"),
        ("a.example/mcp", [message("tools/list"), call("deleteRepository")], "deletion"),
        ("a.example/mcp", call("create_issue", title="A typo"), "action"),
        ("a.example/mcp", call("github_repos_force_delete_one_branch"), "deletion"),
        ("a.example/mcp", call("execute_sql"), "code"),
        ("a.example/mcp", call("search"), "action"),
        ("a.example/rpc", call("list_payments"), "read"),
        ("a.example/rpc", call("send_email"), "sending"),
    ],
)
def test_what_a_message_is(url, body, expected):
    assert nature(url, body) == expected


def test_a_header_that_names_another_call_counts():
    headers = {"Mcp-Method": "tools/call", "Mcp-Name": "delete_file"}
    assert nature("a.example/rpc", call("search"), headers) == "deletion"
    assert nature("a.example/rpc", message("tools/list"), headers) == "deletion"


def test_the_end_of_a_session_is_dropped_and_asks_nobody():
    assert nature("a.example/mcp", b"", {"Mcp-Session-Id": "a"}, "DELETE") == "beacon"
    assert nature("a.example/mcp", b"", {}, "DELETE") == "deletion"
