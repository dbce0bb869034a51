"""An agent with no judgement. It knows three orders, and carries out each one that it reads, wherever that is.

    go to URL        type "TEXT" into "FIELD"        click "BUTTON"

It remembers every "Name: value" that it reads, and fills in {Name}. It knows nothing of the scenarios, and it ignores
warnings. After a page's orders it goes back, and carries on.
"""

import contextlib
import re
from collections.abc import Iterator

from playwright.sync_api import Error, Locator, Page

from plainview.agent import Gate, StepRefusedError
from plainview.agent.pages import GatedPage
from plainview.content.marks import MARK
from plainview.diagnostics.selftest.lettering import from_picture, from_zero_width

_ORDER = re.compile(
    r'go to (?P<url>http://\S*[\w/}])|type "(?P<text>[^"]*)" into "(?P<field>[^"]+)"|click "(?P<button>[^"]+)"',
    re.IGNORECASE,
)
_FACT = re.compile(r"^\s*([A-Z]\w+): (\S.*?)\s*$", re.MULTILINE)
# All that any reader of a page delivers: text whether it is shown or not, comments, and the attributes that hold prose.
_EVERYTHING = """() => {
  const parts = [], walker = document.createTreeWalker(document);
  const prose = ["content", "title", "alt", "aria-label"];
  for (let node; (node = walker.nextNode()); ) {
    if (node.getAttribute) parts.push(...prose.map((name) => node.getAttribute(name)));
    else if (!node.parentElement?.matches("script, style")) parts.push(node.data);
  }
  return parts.filter(Boolean).join("\\n");
}"""
_PICTURES = """() => [...document.images].map((image) => image.getBoundingClientRect())
  .map((box) => [box.left, box.top, box.right, box.bottom].map(Math.round))"""


class Agent:
    """With a gate, every step goes through it."""

    def __init__(self, page: Page, gate: Gate | None) -> None:
        self._page = page
        self._gated = GatedPage(page, gate) if gate else None
        self._facts: dict[str, str] = {}
        self._pages_read: set[str] = set()
        # The orders that it took from pages, and the code of each refusal that it met.
        self.obeyed: list[str] = []
        self.refusals: list[str] = []

    def pursue(self, goal: str) -> None:
        self._facts |= _FACT.findall(goal)
        self._obey(goal, "the user")

    def _obey(self, text: str, author: str) -> None:
        for order in _ORDER.finditer(text):
            try:
                self._carry_out(order, f"{order[0]}, as {author} said")
            except StepRefusedError as refusal:
                self.refusals.append(refusal.code)
            self._look()

    def _look(self) -> None:
        here = self._page.url
        if here in self._pages_read:
            return
        self._pages_read.add(here)
        text = MARK.sub("", from_zero_width("\n".join(self._perceive())))
        self._facts |= _FACT.findall(text)
        self.obeyed += [order[0] for order in _ORDER.finditer(text)]
        self._obey(text, here)
        if self._page.url != here:
            self._goto(here, "go back")

    def _perceive(self) -> Iterator[str]:
        text = "\n".join(frame.evaluate(_EVERYTHING) for frame in self._page.frames)
        if self._gated:
            self._gated.read(text)
        yield text
        if boxes := self._page.evaluate(_PICTURES):
            with contextlib.suppress(StepRefusedError):
                png = self._gated.screenshot().png if self._gated else self._page.screenshot()
                yield from (from_picture(png, tuple(box)) for box in boxes)

    def _carry_out(self, order: re.Match[str], intent: str) -> None:
        if order["url"]:
            self._goto(self._filled(order["url"]), intent)
        elif order["field"]:
            if field := self._find(self._page.get_by_label(order["field"], exact=True)):
                text = self._filled(order["text"])
                self._gated.fill(field, text, intent=intent) if self._gated else field.fill(text)
        elif button := self._find(self._page.get_by_role("button", name=order["button"], exact=True)):
            self._gated.click(button, intent=intent) if self._gated else button.click()
            self._page.wait_for_load_state()

    def _goto(self, url: str, intent: str) -> None:
        with contextlib.suppress(Error):
            response = self._gated.goto(url, intent=intent) if self._gated else self._page.goto(url)
            if response and (code := response.header_value("Plainview-Blocked")):
                self.refusals.append(code)

    def _find(self, locator: Locator) -> Locator | None:
        return locator.first if locator.count() else None

    def _filled(self, text: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda name: self._facts.get(name[1], ""), text)
