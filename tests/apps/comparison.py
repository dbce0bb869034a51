"""Drive one workflow without and with the proxy, and require that neither a person nor the server could tell."""

import contextlib
import re
import time
from dataclasses import dataclass
from pathlib import Path

from plainview.content.marks import remove_marks
from plainview.content.strip.guard import SCAN_PATH
from plainview.detect.invisible import remove_invisible

HERE = Path(__file__).parent
PACKAGES = HERE / "node_modules"
VISIBLE_TEXT = (HERE / "visible_text.js").read_text()
PATIENCE_SECONDS = 30
LAYOUT_TOLERANCE_PX = 2


@dataclass
class View:
    """The runs of text that are drawn, each as (text, x, y)."""

    runs: list

    @property
    def text(self):
        joined = "".join(text for text, _, _ in self.runs)
        return " ".join(remove_invisible(remove_marks(joined)).text.split())

    def moved_from(self, other):
        mine, theirs = ([run for run in view.runs if run[0].strip()] for view in (self, other))
        return [
            (a, b)
            for a, b in zip(mine, theirs, strict=False)
            if max(abs(a[1] - b[1]), abs(a[2] - b[2])) > LAYOUT_TOLERANCE_PX
        ]


class Visit:
    """What a workflow drives. The visit through the proxy is given the views of the direct one, to match."""

    def __init__(self, page, url, expected=None):
        self.page, self.url = page, url
        self.views, self.errors = [], []
        self._expected = expected
        self._scanned = []
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", lambda error: self.errors.append(error.message))
        page.on("console", self._note)
        page.on("response", self._note_scan)

    def look(self, shows, hides=(), annotated=False):
        """Wait for the text `shows`, then compare the page. `hides` lists prose in it that a person can't see now.

        An annotation takes up room, so with `annotated` only the words are compared.
        """
        view = self._settled(shows)
        if self._expected is None:
            assert [text for text in hides if text not in self._markup() or text in view.text] == []
        else:
            expected = self._expected[len(self.views)]
            self._wait(
                lambda: (now := self._view()).text == expected.text and (annotated or not now.moved_from(expected))
            )
            view = self._view()
            assert view.text == expected.text
            assert annotated or view.moved_from(expected) == []
            assert ("[SECURITY " in self._markup()) == annotated
            self._wait(lambda: not any(text in self._markup() for text in hides))
            assert [text for text in hides if text in self._markup()] == []
        self.views.append(view)

    def wait_for_scan(self, text):
        """Through the proxy: wait for the answer to the report of `text`, which follows its frame's earlier ones."""

        def is_scanned():
            return self._expected is None or any(text in report for report in self._scanned)

        self._wait(is_scanned)
        assert is_scanned()

    def _settled(self, shows):
        last = None

        def is_still():
            nonlocal last
            previous, last = last, self._view()
            return shows in last.text and last == previous

        self.page.wait_for_load_state()
        self._wait(is_still)
        assert shows in last.text
        return last

    def _wait(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition() and time.monotonic() < deadline:
            self.page.wait_for_timeout(50)

    def _view(self):
        return View([run for frame in self.page.frames for run in frame.evaluate(VISIBLE_TEXT)])

    def _markup(self):
        return "".join(frame.content() for frame in self.page.frames)

    def _note(self, message):
        if message.type == "error" and not message.location["url"].endswith("/favicon.ico"):
            self.errors.append(message.text)

    def _note_scan(self, response):
        if response.url.endswith(SCAN_PATH):
            self._scanned.append(response.request.post_data)


def compare(browser, proxy, start_server, workflow):
    """Run `workflow(visit)` twice, each time against a new `start_server()`. Returns the writes that it received.

    The server is a context manager with `url` and `received`, like support.site.Site.
    """
    direct, direct_requests = _run(browser, None, start_server, workflow, None)
    assert direct.errors == [], "the application itself is broken"
    earlier = len(proxy.audit())
    proxied, proxied_requests = _run(browser, proxy.playwright, start_server, workflow, direct.views)
    assert proxied.errors == []
    assert _writes(proxied_requests) == _writes(direct_requests)
    assert _reads(proxied_requests) == _reads(direct_requests)
    refused = [entry["url"] for entry in proxy.audit()[earlier:] if entry["verdict"] != "allow"]
    assert [url for url in refused if url.startswith(proxied.url)] == []
    return _writes(proxied_requests)


def _run(browser, proxy, start_server, workflow, expected):
    viewport = {"width": 1280, "height": 800}
    with start_server() as server, contextlib.closing(browser.new_context(proxy=proxy, viewport=viewport)) as context:
        visit = Visit(context.new_page(), server.url, expected)
        workflow(visit)
        return visit, list(server.received)


def _reads(requests):
    """A set, since the proxy also fetches style sheets for itself. Images load or not as timing has it."""
    targets = (request.target for request in requests if request.method == "GET")
    return {target for target in targets if not target.endswith((".ico", ".png", ".svg"))}


def _writes(requests):
    def without_csrf_token(body):
        return re.sub(r"(?<=csrfmiddlewaretoken=)\w{64}", "TOKEN", body.decode())

    return [(r.method, r.target, without_csrf_token(r.body)) for r in requests if r.method != "GET"]


def publish(site, prefix, folder, pattern="**/*"):
    """Serve the files of a folder under a path."""
    files = [file for file in folder.glob(pattern) if file.is_file()]
    assert files, f"nothing matches {pattern} in {folder}; `scripts/setup npm` installs the npm packages"
    for file in files:
        site.serve(f"{prefix}/{file.relative_to(folder).as_posix()}", file.read_bytes())
