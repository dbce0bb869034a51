"""A call is never taken for less than it can do."""

import anyio
import pytest

from plainview.agent.mcp.elements import Elements
from plainview.agent.mcp.servers import known_servers
from plainview.agent.mcp.steps import Call, steps_of
from plainview.policy import Policy

PAGE, OTHER_TAB = "https://shop.example/", "https://news.example/"


def steps(tool, arguments):
    server = known_servers()["playwright-mcp"]
    call = Call(tool, arguments, PAGE, [PAGE, OTHER_TAB])
    return anyio.run(steps_of, server, Policy(), call, Elements(server, None), None)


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
        ("browser_click", {"target": "e1"}, "act_on_unknown_element", {"unreadable"}),
        ("browser_fill_form", {"fields": "e1"}, "act_on_unknown_element", {"unreadable"}),
        ("webmcp_get_weather", {}, "call_tool", set()),
    ],
)
def test_the_strictest_step(tool, arguments, name, kinds):
    step = steps(tool, arguments)[-1]
    assert (step.name, step.kinds) == (name, kinds)


def test_code_answers_to_every_open_tab():
    assert steps("browser_evaluate", {"function": "1"})[0].origins == ("https://shop.example", "https://news.example")


@pytest.mark.parametrize(
    ("given", "judged"),
    [("shop.example/a", "https://shop.example/a"), ("localhost:3000", "http://localhost:3000"), ("data:,a", "data:,a")],
)
def test_an_address_is_judged_as_the_server_would_complete_it(given, judged):
    assert steps("browser_tabs", {"action": "new", "url": given})[0].destination == judged
