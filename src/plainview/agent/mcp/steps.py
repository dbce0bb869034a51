"""Turns a tool call into the steps that the gate decides on."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from plainview.agent.classifier import Verb as ElementVerb
from plainview.agent.classifier import classify_navigation, classify_step
from plainview.agent.mcp.elements import Elements
from plainview.agent.mcp.relay import Ask, Json
from plainview.agent.mcp.servers import Server, Verb
from plainview.agent.step import Step
from plainview.agent.target import Target
from plainview.policy import Policy
from plainview.policy.origins import origin_of

# The origin of a call that concerns no page, so that a policy or an elevation can name it.
NO_PAGE = "https://tools.invalid"
MAX_FIELDS = 100

# The name and the sensitive kind of each step that has no element.
_ACTIONS: dict[Verb, tuple[str, str]] = {
    "act": ("call_tool", ""),
    "dialog": ("accept_dialog", ""),
    "blind": ("act_on_unknown_element", "unreadable"),
    "code": ("run_code", "code"),
    "upload": ("upload_file", "upload"),
    "save": ("save_file", "download"),
}
_ON_ELEMENTS: dict[Verb, ElementVerb] = {"click": "click", "type": "type", "select": "select", "press": "press"}
_SCHEME = re.compile(r"(?!localhost:\d)[a-z][a-z0-9+-]*:", re.IGNORECASE)
_IGNORED_IN_URLS = re.compile(r"^[\x00-\x20]+|[\t\r\n]")
_TEXTS = ("text", "value", "values", "key")
_REFERENCES = ("target", "ref", "uid", "index")
_COORDINATES = ("x", "coordinate_x")


@dataclass(frozen=True)
class Call:
    """`page` is the address that was last read, and `tabs` those of all open tabs."""

    tool: str
    arguments: Json
    page: str
    tabs: Sequence[str]

    @property
    def url(self) -> str:
        """The address that the call names, completed as browsers' servers do."""
        url = _IGNORED_IN_URLS.sub("", str(self.arguments.get("url") or "")).strip()
        if not url or _SCHEME.match(url):
            return url
        return f"{'http' if url.startswith('localhost') else 'https'}://{url}"

    @property
    def intent(self) -> str:
        return f"{self.tool} {self.arguments.get('element') or ''}".strip()


async def steps_of(server: Server, policy: Policy, call: Call, elements: Elements, ask: Ask) -> list[Step]:
    """All must be allowed. Raises NoElementError."""
    verb = server.verb_of(call.tool)
    added = {more for name, more in server.arguments.items() if call.arguments.get(name)}
    if verb in _ON_ELEMENTS:
        steps = await _on_elements(policy, _ON_ELEMENTS[verb], call, elements, ask)
    elif verb == "navigate" and call.url:
        steps = [classify_navigation(policy, call.page, call.url)]
    elif verb in _ACTIONS and not (verb == "dialog" and _dismisses(call.arguments)):
        steps, added = [], added | {verb}
    else:
        steps = [Step(verb if verb in ("scroll", "screenshot") else "read", call.page)]
    return [*steps, _action(call, added)] if added else steps


def _action(call: Call, verbs: set[Verb]) -> Step:
    """It could act on any tab, so the least trusted one counts."""
    names, kinds = zip(*(action for verb, action in _ACTIONS.items() if verb in verbs), strict=True)
    pages = [url for url in dict.fromkeys([call.url, call.page, *call.tabs]) if origin_of(url)] or [NO_PAGE]
    return Step(
        names[-1],
        pages[0],
        frozenset(kinds) - {""},
        label=call.tool,
        destination=call.url,
        origins=tuple(str(origin_of(url)) for url in pages),
        text="" if "blind" in verbs else json.dumps(call.arguments, sort_keys=True, ensure_ascii=False),
        sends=True,
    )


async def _on_elements(policy: Policy, verb: ElementVerb, call: Call, elements: Elements, ask: Ask) -> list[Step]:
    fields = call.arguments.get("fields", call.arguments.get("elements")) if call.tool.endswith("form") else [{}]
    if not (isinstance(fields, list) and 0 < len(fields) <= MAX_FIELDS) or not all(
        isinstance(one, dict) for one in fields
    ):
        return [_action(call, {"blind"})]
    steps = []
    for field in fields:
        arguments = field | {
            name: value for name, value in call.arguments.items() if name not in field or name == "pageId"
        }
        text = _text_of(verb, arguments)
        targets = [] if _is_unclear(verb, call.tool, arguments) else await elements.find(arguments, call.page, ask)
        if not targets:
            return [_action(call, {"blind"})]
        description = str(arguments.get("element") or "")
        steps += [_classified(policy, verb, target, text, description) for target in targets]
    return steps


def _classified(policy: Policy, verb: ElementVerb, target: Target, text: str, description: str) -> Step:
    is_field = target.is_editable or target.tag == "select" or target.type in ("checkbox", "radio", "range", "color")
    if verb == "type" and not is_field:  # Typing at a button presses it, and some servers click before they type.
        step = classify_step(policy, "click", target, "", description)
        return replace(step, name="type") if step.name == "click_link" else step
    return classify_step(policy, verb, target, text, description)


def _is_unclear(verb: ElementVerb, tool: str, arguments: Json) -> bool:
    """A server ignores arguments that a tool does not have, so those must not choose what is looked at."""
    texts, references, points, lists = (
        sum(arguments.get(name) is not None for name in names)
        for names in (_TEXTS, _REFERENCES, _COORDINATES, ("fields", "elements"))
    )
    goes_to_focus = verb == "press" or tool == "type_text"
    # Keys that follow a tab go to another element.
    moves_on = tool == "type_text" and "\t" in _text_of(verb, arguments).rstrip("\t")
    is_misaimed = (points and verb != "click") or (references and goes_to_focus)
    return bool(max(texts, references + points, lists) > 1 or is_misaimed or moves_on)


def _text_of(verb: ElementVerb, arguments: Json) -> str:
    given = next((arguments[name] for name in _TEXTS if arguments.get(name) is not None), "")
    submits = verb == "type" and (arguments.get("submit") or arguments.get("submitKey") not in (None, "", "Tab"))
    return f"{given}\n" if submits else str(given)


def _dismisses(arguments: Json) -> bool:
    return arguments.get("accept", False) is False and arguments.get("action", "dismiss") == "dismiss"
