"""Names a step from the facts about its target. The agent's description can make a step stricter, never laxer."""

import re
from dataclasses import replace
from typing import Literal
from urllib.parse import urlencode

from plainview.agent import signs
from plainview.agent.step import FORM_HEADERS, SENSITIVE, Step
from plainview.agent.target import Form, Target
from plainview.policy import Policy, Request
from plainview.policy.actions.classify import classify
from plainview.policy.origins import origin_of

type Verb = Literal["click", "type", "press", "select", "drop"]

_MOVING_KEYS = frozenset({"ArrowDown", "ArrowUp", "ArrowLeft", "ArrowRight", "PageDown", "PageUp", "Home", "End"})
# Any other key is typing, a paste included: a shortcut's letter reaches the page's scripts too.
_MODIFIERS = r"(?:(?:Shift|Control|Alt|Meta|ControlOrMeta|Ctrl)(?:Left|Right)?\+)*"
_CONTROL_KEY = re.compile(
    rf"{_MODIFIERS}(?:Escape|Esc|Tab|Backspace|Delete|Home|End|Page(?:Up|Down)"
    r"|Arrow(?:Up|Down|Left|Right)|F\d\d?|Shift|Control|Alt|Meta|ContextMenu)",
    re.IGNORECASE,
)
_ENTER = re.compile(r"(?:^|\+)(?:Enter|NumpadEnter|Return|\r|\n)$", re.IGNORECASE)
_SPACE = re.compile(r"(?:^|\+)(?:Space| )$", re.IGNORECASE)
_ACTIVATING_KEY = re.compile(rf"{_MODIFIERS}(?:Enter|NumpadEnter|Return|\r|\n|Space| )", re.IGNORECASE)
_SENDING_HANDLER = re.compile(r"submit|postback|fetch\s*\(|XMLHttpRequest|\.(?:post|ajax|click)\s*\(", re.IGNORECASE)
_BUTTON_TYPES = ("submit", "image", "button", "reset", "file")


def classify_step(policy: Policy, verb: Verb, target: Target, text: str = "", description: str = "") -> Step:
    """`text` is what is typed or selected, or the key as Playwright names it. A line break in an input is Enter."""
    label = next(iter(target.labels), target.name or target.tag)
    context = target.context if target.context not in ("", label) else target.item
    step = Step(verb, target.url, label=label, origins=target.origins, text=text, context=context)
    if verb == "click":
        return _click(policy, step, target, description)
    if verb == "press":
        pressed = _press(policy, step, target, description)
        # Each key of a chord such as "h+i+Enter" goes down, and types its letter.
        is_wordless = is_control_key(text) or _ACTIVATING_KEY.fullmatch(text)
        return pressed if is_wordless else replace(pressed, typed_into=(step.frame,))
    if verb == "select":
        return replace(step, sends=True)
    if verb == "drop":
        return replace(step, name="type", sends=True)
    typing = _typing(policy, step, target)
    if target.tag == "input" and re.search("[\r\n]", text):
        return _enter(policy, typing, target, description, re.sub("[\r\n]", "", text))
    return typing


def classify_drag(policy: Policy, source: Target, target: Target) -> Step:
    """Dragged text is typed where it is dropped. A drag that ends where it began is a click."""
    if source == target and (click := classify_step(policy, "click", source)).is_action:
        return click
    step = replace(classify_step(policy, "select", target), name="drag")
    carries_text = target.is_editable or source.origins != target.origins
    return replace(step, typed_into=(step.frame,)) if carries_text else step


def is_control_key(key: str) -> bool:
    """Whether the key neither types nor activates, whatever has the focus."""
    return bool(_CONTROL_KEY.fullmatch(key))


def classify_navigation(policy: Policy, page_url: str, url: str) -> Step:
    """Going to `url` from the page at `page_url`, which may be empty."""
    step = Step("navigate", page_url, destination=url)
    if origin_of(url) is None:
        return step
    # The agent chose this address, so the page that it leaves has no say in the trust.
    step = replace(step, origins=(str(origin_of(url)),), is_composed=True)
    if (sending := _sending(policy, step, Request.to("GET", url))).request:
        return _named(sending, "open_action_url")
    if signs.is_file(url):
        return replace(step, name="download_file", kinds=frozenset({"download"}), sends=True)
    if signs.is_settings_page(url):
        return replace(step, name="navigate_to_settings", kinds=frozenset({"settings"}))
    return step


def _click(policy: Policy, step: Step, target: Target, description: str) -> Step:
    step = replace(step, name="click", sends=True, answers_dialog=target.answers_dialog)
    is_control = target.is_editable or target.tag == "select" or target.type in ("checkbox", "radio")
    is_control = is_control or _only_unfolds(target)
    said = set() if is_control else signs.kinds_of_labels(policy.actions.finder, [*target.labels, description], target)
    if target.submits and target.form:
        return _submit(policy, replace(step, kinds=frozenset(said)), target, target.form)
    if target.method not in ("", "GET") and origin_of(target.href):
        step = replace(step, kinds=frozenset(said), destination=target.href)
        return _named(_sending(policy, step, Request.to(target.method, target.href)), "click")
    if _is_plain_link(target) and not ("deletion" in said and signs.is_deleting_link(target.href)):
        link = classify_navigation(policy, target.url, target.href)
        name = "click_link" if link.name == "navigate" else link.name
        return replace(link, name=name, label=step.label, origins=target.origins, is_composed=False)
    leads_to = target.href if _is_plain_link(target) else ""
    return _named(replace(step, kinds=frozenset(said), destination=leads_to), "click")


def _only_unfolds(target: Target) -> bool:
    """Its label is then a heading, as "Delete a record" is in a manual."""
    sends = target.submits or target.method or _SENDING_HANDLER.search(target.handler)
    return target.is_fold and not (sends or _is_plain_link(target))


def _is_plain_link(target: Target) -> bool:
    leads_somewhere = origin_of(target.href) is not None and not target.href.endswith(("#", "#!"))
    return leads_somewhere and not _SENDING_HANDLER.search(target.handler)


def _press(policy: Policy, step: Step, target: Target, description: str) -> Step:
    key = step.text
    is_field = target.is_editable or (target.tag == "input" and target.type not in _BUTTON_TYPES)
    if _ENTER.search(key) and is_field:
        return _enter(policy, replace(step, name="press"), target, description, None)
    if _ENTER.search(key) or (_SPACE.search(key) and not target.is_editable):
        is_page = target.tag in ("body", "html") and _SPACE.search(key)
        return replace(step, name="scroll") if is_page else _click(policy, step, target, description)
    moves = key in _MOVING_KEYS and target.tag in ("body", "html", "a", "button")
    if moves or key in ("Tab", "Shift+Tab"):
        return replace(step, name="scroll")
    return replace(step, sends=True) if is_control_key(key) else _typing(policy, step, target)


def _typing(policy: Policy, step: Step, target: Target) -> Step:
    is_placeholder = any(step.text.strip() == each.placeholder for each in policy.credentials if each.placeholder)
    if signs.is_password_field(target) and not is_placeholder:
        action = target.form.action if target.form and origin_of(target.form.action) else ""
        return replace(step, name="type_password", kinds=frozenset({"password"}), destination=action)
    return replace(step, name="search" if signs.is_search_box(target) else "type")


def _enter(policy: Policy, step: Step, target: Target, description: str, typed: str | None) -> Step:
    """Enter in an input presses its form's default button. Elsewhere only a script can give it a meaning."""
    step = replace(step, sends=True)
    if not (target.form and target.tag == "input"):
        return step
    form = target.form
    if typed is not None:
        fields = [field.model_copy(update={"value": typed}) if field.is_target else field for field in form.fields]
        form = form.model_copy(update={"fields": tuple(fields)})
    kinds = step.kinds | signs.kinds_of_labels(policy.actions.finder, [*form.labels, description], target)
    # The step's name may change, and what it typed is typed all the same.
    sent = _submit(policy, replace(step, kinds=kinds, typed_into=step.receivers), target, form)
    return replace(sent, name="type") if sent.name == "search" and sent.is_action else sent


def _submit(policy: Policy, step: Step, target: Target, form: Form) -> Step:
    address = form.action or target.url
    filled = [field for field in form.fields if field.value]
    if any("cc-" in field.autocomplete for field in filled):
        step = replace(step, kinds=step.kinds | {"payment"})
    if form.method == "dialog" or origin_of(address) is None:
        return _named(step, step.name)
    data = urlencode([(field.name, field.value) for field in form.fields if field.name])
    if form.method == "post":
        request = Request.to("POST", address, FORM_HEADERS, data.encode())
    else:
        request = Request.to("GET", f"{re.split('[?#]', address)[0]}?{data}")
    sending = _sending(policy, replace(step, destination=address), request)
    if not (sending.request or form.action or form.method):
        # A form that names no action and no method is one that a script sends.
        guess = Request.to("POST", f"{request.origin}/", FORM_HEADERS, data.encode())
        sending = replace(sending, kinds=sending.kinds | classify(policy.actions, guess).sensitive)
    placeholders = {each.placeholder for each in policy.credentials}
    if any(field.type == "password" and field.value not in placeholders for field in filled):
        sending = replace(sending, kinds=sending.kinds | {"password"})
    return _named(replace(sending, fields="" if sending.request else data), step.name)


def _sending(policy: Policy, step: Step, request: Request) -> Step:
    """The step with its request, if the policy counts that as an action."""
    nature = classify(policy.actions, request)
    if nature.kind != "action":
        return step
    return replace(step, request=request, kinds=step.kinds | nature.sensitive, sends=True)


def _named(step: Step, otherwise: str) -> Step:
    return replace(step, name=next((name for kind, name in SENSITIVE.items() if kind in step.kinds), otherwise))
