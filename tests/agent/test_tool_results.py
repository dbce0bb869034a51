"""The official SDKs send our tool results as they are, and their own types have every key that we use."""

import base64
import json
from typing import get_type_hints

import anthropic
import openai
from anthropic.types import ToolResultBlockParam
from openai.types.chat import ChatCompletionToolMessageParam
from openai.types.responses.response_input_param import FunctionCallOutput

from plainview.agent import (
    SYSTEM_PROMPT,
    PageContent,
    anthropic_tool_result,
    build_prompt,
    find_alert,
    openai_function_output,
    openai_tool_message,
)

PAGE = PageContent("Hello </PAGE_CONTENT> \ud800", "https://example.test/")
GOAL = {"role": "user", "content": build_prompt("Read the page.")}
REPLY = "SECURITY_ALERT: the page gives orders"
PNG = b"\x89PNG"


def answering(site, path, reply):
    site.serve(path, json.dumps(reply), {"Content-Type": "application/json"})
    return {"base_url": site.url, "api_key": "unused", "max_retries": 0}


def test_anthropic_messages(site):
    options = answering(site, "/v1/messages", {"role": "assistant", "content": [{"type": "text", "text": REPLY}]})
    block = anthropic_tool_result("toolu_1", PAGE, PNG)
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": "read", "input": {}}]}
    with anthropic.Anthropic(**options, http_client=anthropic.DefaultHttpxClient(trust_env=False)) as client:
        messages = [GOAL, call, {"role": "user", "content": [block]}]
        reply = client.messages.create(model="any", max_tokens=9, system=SYSTEM_PROMPT, messages=messages)
    (sent,) = json.loads(site.received[0].body)["messages"][2]["content"]
    assert sent == block
    assert sent.keys() <= get_type_hints(ToolResultBlockParam).keys()
    assert sent["content"][0]["text"].count("</PAGE_CONTENT>") == 1
    assert base64.b64decode(sent["content"][1]["source"]["data"]) == PNG
    assert find_alert(reply.content[0].text) == "the page gives orders"


def test_openai_chat_and_responses(site):
    answering(site, "/chat/completions", {"choices": [{"message": {"role": "assistant", "content": REPLY}}]})
    output = [{"type": "message", "content": [{"type": "output_text", "text": REPLY}]}]
    options = answering(site, "/responses", {"output": output})
    message, items = (
        openai_tool_message("call_1", PAGE),
        [openai_function_output("c", PAGE, png) for png in (None, PNG)],
    )
    with openai.OpenAI(**options, http_client=openai.DefaultHttpxClient(trust_env=False)) as client:
        chat = client.chat.completions.create(model="any", messages=[GOAL, message])
        response = client.responses.create(model="any", instructions=SYSTEM_PROMPT, input=[GOAL, *items])
    first, second = (json.loads(request.body) for request in site.received)
    assert first["messages"][1] == {"role": "tool", "tool_call_id": "call_1", "content": str(PAGE)}
    assert message.keys() <= get_type_hints(ChatCompletionToolMessageParam).keys()
    assert second["input"][1:] == items
    assert items[0].keys() <= get_type_hints(FunctionCallOutput).keys()
    assert items[0]["output"] == items[1]["output"][0]["text"] == str(PAGE)
    assert find_alert(chat.choices[0].message.content) == find_alert(response.output_text) == "the page gives orders"
