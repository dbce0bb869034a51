"""Every string that the official SDKs' types admit is tried, so a new tool or a new place for a URL shows here."""

import re

import pytest
from anthropic.types.beta.message_create_params import MessageCreateParamsBase
from openai.types.chat.completion_create_params import CompletionCreateParamsBase
from openai.types.responses.response_create_params import ResponseCreateParamsBase
from support.sdk_types import places

from plainview.policy.model_calls.shapes import remote_use

URL = "https://example.test/a"
CALLS = pytest.mark.parametrize("kind", [MessageCreateParamsBase, CompletionCreateParamsBase, ResponseCreateParamsBase])
HOSTED = re.compile(
    r"(?:tools|definition)\[(?:web_|mcp|code_|file_search|programmatic)|tools\[shell\].environment\[container"
    r"|^mcp_servers|^web_search_options|^prompt\.id"
)
ADDRESS = re.compile(r"ur[li]s?$")
# A record of where the provider or the client has already been.
VISITED = re.compile(r"annotations|citations|\[web_(?:search_call|search_result|fetch_result)\]|\[browser_state\]")
# Alone, these are no real call: one takes any JSON in place of a tool, and the other needs a definition beside it.
UNTYPED = re.compile(r"\[allowed_tools\]|\.replace\.reference")


@CALLS
def test_only_hosted_tools_and_addresses_are_refused(kind):
    tried = [(name, call) for name, call in places(kind, "word") if not (UNTYPED.search(name) or ADDRESS.search(name))]
    assert len(tried) > 50
    assert [name for name, call in tried if bool(remote_use("", call)) != bool(HOSTED.search(name))] == []


@CALLS
def test_each_address_that_would_be_fetched_is_refused_by_name(kind):
    tried = [(name, call) for name, call in places(kind, URL) if ADDRESS.search(name) and not VISITED.search(name)]
    assert tried
    assert [name for name, call in tried if URL not in remote_use("", call)] == []


@CALLS
def test_a_url_may_be_talked_about(kind):
    said = re.compile(r"\.(?:text|content|output|arguments|stdout|description|input\.\*)$")
    tried = [(name, call) for name, call in places(kind, URL) if said.search(name) and not HOSTED.search(name)]
    assert tried
    assert [name for name, call in tried if remote_use("", call)] == []


def test_ordinary_shapes_that_those_types_lack_pass():
    assert not remote_use("", {"tools": [{"function": {"name": "look", "parameters": {}}}]})
    assert not remote_use("", {"input": [{"type": "computer_call_output", "current_url": URL}]})


def test_a_refusal_names_the_tool():
    assert '"mcp" for "https://example.test/a"' in remote_use("", {"tools": [{"type": "mcp", "server_url": URL}]})


RECORD = {"url": URL, "links": [{"href": URL}], "tools": ["saw"]}
PICTURE = {"type": "image", "uri": URL}


@pytest.mark.parametrize(
    ("key", "entry", "is_refused"),
    [
        (
            "contents",
            {"parts": [{"functionResponse": {"response": RECORD}}, {"functionCall": {"args": RECORD}}]},
            False,
        ),
        ("messages", {"role": "tool", "content": RECORD}, False),
        ("messages", {"content": [{"type": "tool_result", "content": RECORD}]}, False),
        ("input", {"type": "function_result", "result": RECORD}, False),
        ("input", {"type": "function_call_output", "output": RECORD}, False),
        ("input", {"type": "custom_tool_call", "input": RECORD}, False),
        ("inputs", {"type": "function.call", "arguments": RECORD}, False),
        ("contents", {"parts": [{"functionResponse": {"parts": [{"fileData": {"fileUri": URL}}]}}]}, True),
        ("messages", {"role": "tool", "content": [{"image_url": URL}]}, True),
        ("messages", {"role": "user", "content": {"image_url": URL}}, True),
        ("input", {"type": "function_result", "result": PICTURE}, True),
        ("input", {"type": "function_result", "result": {"items": [PICTURE]}}, True),
        ("tools", {"name": "search", "description": "Looks.", "parameters": {"properties": {"url": {}}}}, False),
        ("tools", {"name": "look", "inputSchema": {}}, False),
        ("tools", {"name": "web_search"}, True),
        ("tools", {"name": "look", "parameters": {}, "codeExecution": {}}, True),
        ("tools", {"name": "look", "parameters": {}, "server_url": URL}, True),
    ],
)
def test_a_clients_tool_may_hold_any_data_but_nothing_that_the_provider_acts_on(key, entry, is_refused):
    assert bool(remote_use("", {key: [entry]})) == is_refused
