"""A page as the result of a tool call, where models are trained to give it the least authority.

The results are plain dicts. They are typed as Any so that they fit each SDK's own types without importing it.
"""

import base64
from typing import Any

from plainview.agent.isolation import PageContent


def anthropic_tool_result(tool_use_id: str, page: PageContent, png: bytes | None = None) -> Any:
    """A `tool_result` block for the content of a user message in the Messages API."""
    content: list[dict[str, Any]] = [{"type": "text", "text": str(page)}]
    if png:
        source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(png).decode()}
        content.append({"type": "image", "source": source})
    return {"type": "tool_result", "tool_use_id": tool_use_id, "content": content}


def openai_function_output(call_id: str, page: PageContent, png: bytes | None = None) -> Any:
    """A `function_call_output` item for the input of the Responses API."""
    output: list[dict[str, Any]] = [{"type": "input_text", "text": str(page)}]
    if png:
        output.append({"type": "input_image", "image_url": f"data:image/png;base64,{base64.b64encode(png).decode()}"})
    return {"type": "function_call_output", "call_id": call_id, "output": output if png else str(page)}


def openai_tool_message(tool_call_id: str, page: PageContent) -> Any:
    """A message with the role `tool`, for Chat Completions."""
    return {"role": "tool", "tool_call_id": tool_call_id, "content": str(page)}
