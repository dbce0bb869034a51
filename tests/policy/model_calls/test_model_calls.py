"""A model call goes only to an inference endpoint, under the owner's key, and takes nothing further."""

import json

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from plainview.errors import PlainviewError
from plainview.policy import Request, Task
from plainview.policy.config.loading import parse_policy
from plainview.policy.explain.steps import explain
from plainview.policy.model_calls import model_for

CHAT = "https://api.openai.com/v1/chat/completions"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/"
OWN = {"Authorization": "Bearer mine"}


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("OPENAI_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, "mine")
    monkeypatch.delenv("MISTRAL_API_KEY", raising=False)


def outcome(url=CHAT, headers=OWN, body="{}", **task):
    policy = parse_policy('presets = ["openai", "gemini", "mistral"]')
    facts = explain(policy, Task(id="t", **task), Request.to("POST", url, headers, body.encode()), 0)
    assert not facts["spends"]
    return facts["code"] or facts["verdict"]


@pytest.mark.parametrize(
    ("url", "headers", "expected"),
    [
        (CHAT, OWN, "allow"),
        (GEMINI + "gemini-2.5-pro:streamGenerateContent?alt=sse&key=mine", {}, "allow"),
        (GEMINI + "../files:generateContent?key=mine", {}, "not-allowed"),
        (GEMINI + "a:generateContent?key=theirs", {"x-goog-api-key": "mine"}, "model-key"),
        (CHAT, {"Authorization": "Bearer theirs"}, "model-key"),
        (CHAT, {}, "model-key"),
        ("https://api.mistral.ai/v1/chat/completions", OWN, "model-key"),
        (CHAT, OWN | {"Origin": "null"}, "not-allowed"),
        (CHAT, OWN | {"X-HTTP-Method-Override": "DELETE"}, "not-allowed"),
        (CHAT + "?access_token=theirs", OWN, "not-allowed"),
        ("https://api.openai.com/v1/files", OWN, "not-allowed"),
    ],
)
def test_who_may_call_what(url, headers, expected):
    assert outcome(url, headers) == expected


def test_a_tainted_task_may_think_and_a_paused_one_may_not():
    assert (outcome(tainted_by=["https://a.example"]), outcome(status="paused")) == ("allow", "paused")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ({"tools": [{"type": "function", "function": {"name": "go"}}, {"name": "a", "input_schema": {}}]}, "allow"),
        ({"tools": [{"functionDeclarations": [{"name": "go"}]}, {"type": "computer_20250124"}]}, "allow"),
        ({"messages": [{"content": [{"type": "tool_use", "input": {"url": "https://example.test"}}]}]}, "allow"),
        ({"messages": [{"content": [{"image_url": {"url": "data:image/png;base64,AA"}}]}]}, "allow"),
        ({"messages": [{"content": [{"image_url": {"url": "https://example.test"}}]}]}, "model-fetch"),
        ({"input": [{"content": [{"source": {"type": "url", "url": "https://example.test"}}]}]}, "model-fetch"),
        ({"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}, "model-fetch"),
        ({"tools": [{"url_context": {}}]}, "model-fetch"),
        ({"web_search_options": {}}, "model-fetch"),
        ({"model": "gpt-4o-search-preview"}, "model-fetch"),
        ({"models": ["a/b", "a/c:online"]}, "model-fetch"),
        ({"plugins": [{"id": "web"}]}, "model-fetch"),
        ({"plugins": [{"id": "response-healing"}], "disable_search": True, "enable_search": False}, "allow"),
        ({"parameters": {"enable_search": True}}, "model-fetch"),
        ({"type": "mcp_list_tools", "tools": [{"type": "web_search"}]}, "model-fetch"),
        ({"messages": [{"content": [{"type": "new", "clip": " ht\ttps:example.test/a"}]}]}, "model-fetch"),
        ({"tools": [{"type": "web_search", "external_web_access": False}]}, "allow"),
        ({"tools": [{"type": "web_search_preview", "external_web_access": False}]}, "model-fetch"),
        ({"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}, "model-fetch"),
        ({"toolConfig": {"tools": [{"toolSpec": {"name": "go"}}, {"cachePoint": {"type": "default"}}]}}, "allow"),
        ({"toolConfig": {"tools": [{"systemTool": {"name": "nova_grounding"}}]}}, "model-fetch"),
        ({"messages": [{"content": [{"image": {"source": {"s3Location": {"uri": "s3://a/b"}}}}]}]}, "model-fetch"),
    ],
)
def test_the_provider_is_not_sent_out_on_the_web(call, expected):
    assert outcome(body=json.dumps(call)) == expected


def test_a_body_that_parsers_differ_on_is_refused():
    assert outcome(body='{"tools": [{"type": "mcp"}], "tools": []}') == outcome(body="[" * 100_000) == "model-fetch"


@pytest.mark.parametrize(
    ("listed", "called"),
    [
        ("/model/*/converse", "/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse"),
        ("/model/*/invoke", "/model/amazon.nova-pro-v1:0/invoke"),
        ("/v1/projects/mine/models/*:rawPredict", "/v1/projects/mine/models/claude-sonnet-4-5@20250929:rawPredict"),
    ],
)
def test_a_star_stands_for_the_names_on_bedrock_and_vertex_ai(listed, called):
    policy = parse_policy(f'[[models]]\nurls = "https://llm.example{listed}"\nkey_env = []')
    assert model_for(policy, Request.to("POST", f"https://llm.example{called}"))
    assert not model_for(policy, Request.to("POST", "https://llm.example" + listed.replace("*", "a%2F..%2Fb")))


def test_a_call_that_aws_signs_must_name_the_owners_key():
    for key, expected in (("mine", "allow"), ("theirs", "model-key")):
        request = AWSRequest("POST", CHAT, data=b"{}")
        SigV4Auth(Credentials(key, "made-up"), "bedrock", "us-east-1").add_auth(request)
        assert outcome(headers=dict(request.headers)) == expected


def test_a_public_endpoint_must_say_whose_key_it_takes():
    with pytest.raises(PlainviewError, match="needs key_env"):
        parse_policy('[[models]]\nurls = "https://llm.example/v1/chat"')
    assert parse_policy('[[models]]\nurls = "http://localhost:11434/api/chat"').model_apis
