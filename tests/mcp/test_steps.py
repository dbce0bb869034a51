"""A call is never taken for less than it can do."""

import anyio
import pytest

from plainview.agent.target import Target
from plainview.mcp.servers import known_servers
from plainview.mcp.steps import Call, steps_of
from plainview.policy import Policy

PAGE, OTHER_TAB = "https://shop.example/", "https://news.example/"


class OnlyLinks:
    """Whatever is asked for, the page has a plain link."""

    async def find(self, *_):
        return [Target(url=PAGE, tag="a", href=PAGE)]


def steps(tool, arguments):
    server = known_servers()["playwright-mcp"]
    call = Call(tool, arguments, PAGE, [PAGE, OTHER_TAB])
    return anyio.run(steps_of, server, Policy(), call, OnlyLinks(), None)


@pytest.mark.parametrize(
    ("tool", "arguments", "name", "kinds"),
    [
        ("browser_snapshot", {}, "read", set()),
        ("browser_tabs", {"action": "list"}, "read", set()),
        ("browser_handle_dialog", {"accept": False}, "read", set()),
        ("browser_handle_dialog", {"accept": True}, "accept_dialog", set()),
        ("browser_take_screenshot", {"filename": "notes.md"}, "save_file", {"download"}),
        ("browser_drop", {"target": "e1", "paths": ["notes.md"]}, "upload_file", {"upload"}),
        ("browser_file_upload", {"paths": ["notes.md"]}, "upload_file", {"upload"}),
        ("browser_run_code_unsafe", {"filename": "a.js"}, "save_file", {"code", "download"}),
        ("browser_click", {"target": "e1"}, "click_link", set()),
        ("browser_click", {"target": "e1", "x": 1, "y": 1}, "act_on_unknown_element", {"unreadable"}),
        ("browser_press_key", {"key": "Enter", "text": "Tab"}, "act_on_unknown_element", {"unreadable"}),
        ("browser_press_key", {"key": "Enter", "target": "e1"}, "act_on_unknown_element", {"unreadable"}),
        ("browser_fill_form", {"fields": [{}], "elements": []}, "act_on_unknown_element", {"unreadable"}),
        ("browser_fill_form", {"fields": "e1"}, "act_on_unknown_element", {"unreadable"}),
        ("browser_file_upload", {}, "read", set()),
        ("browser_drag", {"startTarget": "e1", "endTarget": "e2"}, "drag", set()),
        (
            "browser_drag",
            {"startTarget": "e1", "startX": 1, "endTarget": "e2"},
            "act_on_unknown_element",
            {"unreadable"},
        ),
        ("browser_drop", {"target": "e1", "data": {"text/plain": "x"}}, "type", set()),
        ("webmcp_get_weather", {}, "call_tool", set()),
    ],
)
def test_the_strictest_step(tool, arguments, name, kinds):
    step = steps(tool, arguments)[-1]
    assert (step.name, step.kinds) == (name, kinds)


def test_the_answer_to_a_prompt_is_typed_into_every_frame_that_could_have_asked():
    (step,) = steps("browser_handle_dialog", {"accept": True, "promptText": "4471"})
    assert step.receivers == ("https://shop.example", "https://news.example")


def test_code_answers_to_every_open_tab():
    assert steps("browser_evaluate", {"function": "1"})[0].origins == ("https://shop.example", "https://news.example")


@pytest.mark.parametrize(
    ("given", "judged"),
    [
        ("shop.example/a", "https://shop.example/a"),
        ("localhost:3000", "http://localhost:3000"),
        ("data:1/,a", "data:1/,a"),
        ("\x01java\nscript:1/2", "javascript:1/2"),
        ("shop.example:8443", "https://shop.example:8443"),
    ],
)
def test_an_address_is_judged_as_the_server_would_complete_it(given, judged):
    assert steps("browser_tabs", {"action": "new", "url": given})[0].destination == judged
