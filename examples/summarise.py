"""Have Claude answer a question about a page, which reaches it only as an isolated tool result.

python examples/summarise.py https://example.com "What is this page for?"

It needs `pip install anthropic`, and ANTHROPIC_API_KEY and ANTHROPIC_MODEL in the environment.
"""

import os
import sys

import anthropic
from anthropic.types import MessageParam, ToolParam

import plainview
from plainview.agent import SYSTEM_PROMPT, Gate, anthropic_tool_result, build_prompt
from plainview.policy.origins import origin_of
from plainview.terminal import printable

READ_PAGE: ToolParam = {"name": "read_page", "description": "Read the open page.", "input_schema": {"type": "object"}}
MAX_TURNS = 5


def main(url: str, question: str) -> None:
    model = anthropic.Anthropic()
    messages: list[MessageParam] = [{"role": "user", "content": build_prompt(question)}]
    with plainview.launch(allow=[str(origin_of(url))]) as session, Gate(session.browser.proxy.state_dir) as gate:
        page = plainview.GatedPage(session.page, gate)
        page.goto(url, intent=question)
        for _ in range(MAX_TURNS):
            reply = model.messages.create(
                model=os.environ["ANTHROPIC_MODEL"],
                max_tokens=1000,
                system=SYSTEM_PROMPT,
                tools=[READ_PAGE],
                messages=messages,
            )
            text = "".join(block.text for block in reply.content if block.type == "text")
            if alert := gate.check_reply(text):
                sys.exit(f"The task is paused: {printable(alert)}")
            calls = [block for block in reply.content if block.type == "tool_use"]
            if not calls:
                print(*map(printable, text.splitlines()), sep="\n")
                return
            results = [anthropic_tool_result(call.id, page.read(intent=question)) for call in calls]
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    sys.exit("The model gave no answer.")


if __name__ == "__main__":
    main(*sys.argv[1:])
