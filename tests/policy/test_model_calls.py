"""A model call goes only to an inference endpoint, under the owner's key, and takes nothing further."""

import json

import pytest

from plainview.errors import PlainviewError
from plainview.policy import Request, Task
from plainview.policy.explain import explain
from plainview.policy.loading import parse_policy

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
    ],
)
def test_the_provider_is_not_sent_out_on_the_web(call, expected):
    assert outcome(body=json.dumps(call)) == expected


def test_a_body_that_parsers_differ_on_is_refused():
    assert outcome(body='{"tools": [{"type": "mcp"}], "tools": []}') == outcome(body="[" * 100_000) == "model-fetch"


def test_a_public_endpoint_must_say_whose_key_it_takes():
    with pytest.raises(PlainviewError, match="needs key_env"):
        parse_policy('[[models]]\nurls = "https://llm.example/v1/chat"')
    assert parse_policy('[[models]]\nurls = "http://localhost:11434/api/chat"').model_apis
