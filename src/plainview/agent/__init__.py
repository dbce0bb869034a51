"""Defences inside an agent: content isolation, and a gate on its steps. Importing this does not import Playwright."""

from plainview.agent.classifier import classify_navigation, classify_step
from plainview.agent.gate import Gate, StepRefusedError
from plainview.agent.isolation import SYSTEM_PROMPT, PageContent, build_prompt, find_alert
from plainview.agent.step import Step
from plainview.agent.target import TARGET_JS, Target
from plainview.agent.tool_results import anthropic_tool_result, openai_function_output, openai_tool_message
from plainview.tasks import Approval

__all__ = [
    "SYSTEM_PROMPT",
    "TARGET_JS",
    "Approval",
    "Gate",
    "PageContent",
    "Step",
    "StepRefusedError",
    "Target",
    "anthropic_tool_result",
    "build_prompt",
    "classify_navigation",
    "classify_step",
    "find_alert",
    "openai_function_output",
    "openai_tool_message",
]
