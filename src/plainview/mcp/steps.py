"""Turns a tool call into the steps that the gate decides on."""

import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from plainview.agent.classifier import Verb as ElementVerb
from plainview.agent.classifier import classify_drag, classify_navigation, classify_step, is_control_key
from plainview.agent.step import Step
from plainview.agent.target import Target
from plainview.mcp.elements import Elements
from plainview.mcp.relay import Ask, Json
from plainview.mcp.servers import Server, Verb
from plainview.policy import Policy
from plainview.policy.origins import origin_of

# The origin of a call that concerns no page, so that a policy or an elevation can name it.
NO_PAGE = "https://tools.invalid"
MAX_FIELDS = 100

# The name and the sensitive kind of each step that has no element.
_ACTIONS: dict[Verb, tuple[str, str]] = {
    "act": ("call_tool", ""),
    "blind": ("act_on_unknown_element", "unreadable"),
    "code": ("run_code", "code"),
    "upload": ("upload_file", "upload"),
    "save": ("save_file", "download"),
}
_ON_ELEMENTS: dict[Verb, ElementVerb] = {verb: verb for verb in get_args(ElementVerb.__value__)}
# How each server names the two ends of a drag, by what it would call that argument of a click.
_ENDS = {"target": ("startTarget", "endTarget"), "ref": ("startRef", "endRef"), "uid": ("from_uid", "to_uid")}
_ENDS |= {"x": ("startX", "endX"), "y": ("startY", "endY")}
_SCHEME = re.compile(r"(?!localhost:\d)[a-z][a-z0-9+-]*:", re.IGNORECASE)
_IGNORED_IN_URLS = re.compile(r"^[\x00-\x20]+|[\t\r\n]")
_TEXTS = ("text", "value", "values", "key", "data")
_TICKS = ("true", "false")
# These send keys to any element, where the other tools that fill a form choose an option or tick a box.
_BY_KEYS = ("browser_type", "type_text")
_REFERENCES = ("target", "ref", "uid", "index")
_COORDINATES = ("x", "coordinate_x")


@dataclass(frozen=True)
class Call:
    """`page` is the address that was last read. `tabs` and `frames` have those of all that are open."""

    tool: str
    arguments: Json
    page: str
    tabs: Sequence[str]
    frames: Sequence[str] = ()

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
    elif verb == "drag":
        steps = await _drag(policy, call, elements, ask)
    elif verb == "dialog" and not _dismisses(call.arguments):
        answer = str(call.arguments.get("promptText") or "")
        # Any frame may have opened it.
        heard = _origins(call) if answer else ()
        steps = [Step("accept_dialog", call.page, text=answer, sends=True, answers_dialog=not answer, typed_into=heard)]
    elif verb in _ACTIONS:
        steps, added = [], added | {verb}
    else:
        steps = [Step(verb if verb in ("back", "hover", "screenshot", "scroll") else "read", call.page)]
    return [*steps, _action(call, added)] if added else steps


def _origins(call: Call) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(origin) for origin in map(origin_of, [*call.tabs, *call.frames]) if origin))


async def _drag(policy: Policy, call: Call, elements: Elements, ask: Ask) -> list[Step]:
    given, ends = call.arguments, []
    for end in (0, 1):
        arguments = {name: given[names[end]] for name, names in _ENDS.items() if given.get(names[end]) is not None}
        arguments |= {"pageId": given["pageId"]} if "pageId" in given else {}
        is_clear = arguments.keys() - {"pageId"} and not _is_unclear("click", call.tool, arguments)
        ends.append(await elements.find(arguments, ask) if is_clear else [])
    steps = [classify_drag(policy, source, target) for source, target in itertools.product(*ends)]
    return steps or [_action(call, {"blind"})]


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
        typed_into=() if verbs == {"save"} else tuple(str(origin_of(url)) for url in pages if url != NO_PAGE),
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
        targets = [] if _is_unclear(verb, call.tool, arguments) else await elements.find(arguments, ask)
        if not targets and verb == "press" and is_control_key(text) and not _is_unclear(verb, call.tool, arguments):
            return [Step("press", call.page, text=text, sends=True)]
        if not targets:
            blind = _action(call, {"blind"})
            return [blind if verb == "click" else replace(blind, typed_into=_origins(call))]
        description = str(arguments.get("element") or "")
        is_by_keys = call.tool in _BY_KEYS
        steps += [_classified(policy, verb, target, text, description, is_by_keys=is_by_keys) for target in targets]
    return steps


def _classified(
    policy: Policy, verb: ElementVerb, target: Target, text: str, description: str, *, is_by_keys: bool
) -> Step:
    if verb == "type" and (target.tag == "select" or (target.type in ("checkbox", "radio") and text in _TICKS)):
        chosen = classify_step(policy, "select", target, text)
        return replace(chosen, typed_into=(chosen.frame,)) if is_by_keys else chosen
    if verb == "type" and not (target.is_editable or target.type in ("range", "color")):
        # Typing at a button presses it, and some servers click before they type.
        step = classify_step(policy, "click", target, text, description)
        return replace(step, name=step.name if step.is_action else "type", typed_into=(step.frame,))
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
