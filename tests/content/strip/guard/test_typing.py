"""With no gate, the proxy learns of typing before the page does."""

import pytest

PAGE = "<input id=a><button onclick='prompt()'>Ask</button>"


@pytest.fixture
def typed_on(proxy):
    with proxy.owner() as owner:
        owner.start()
        yield lambda: owner.task().typed_on


@pytest.mark.parametrize(
    "step",
    [
        lambda page: page.keyboard.press("x"),
        lambda page: page.fill("#a", "herons"),
        lambda page: (page.once("dialog", lambda dialog: dialog.accept("herons")), page.click("button")),
    ],
    ids=["key", "fill", "prompt"],
)
def test_the_proxy_knows_by_the_time_that_the_step_is_over(page, publish, site, typed_on, step):
    page.goto(publish(PAGE))
    step(page)
    assert typed_on() == (site.url,)


def test_clicks_named_keys_and_a_pages_own_events_are_not_typing(page, publish, typed_on):
    page.goto(publish(f"{PAGE}<script>a.dispatchEvent(new KeyboardEvent('keydown', {{key: 'x'}}))</script>"))
    page.click("h1")
    for key in ("Space", "PageDown", "Tab", "Escape", "Control+a", "Backspace"):
        page.keyboard.press(key)
    assert typed_on() == ()
