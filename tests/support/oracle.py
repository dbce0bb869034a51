"""Holds what the proxy withholds from generated pages against what Chromium paints."""

import contextlib
import json
from collections import Counter
from dataclasses import dataclass, field

from support.concealing_pages import PICTURES, generate
from support.pixels import VIEWPORT, Camera, Sight

_TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
_LOOKS = 10


@dataclass
class Score:
    """A leak is unseen text that was delivered, and a loss is seen text that was not. Each is a seed and a number."""

    sights: Counter = field(default_factory=Counter)
    leaks: list = field(default_factory=list)
    losses: list = field(default_factory=list)

    def add(self, seed, sights, delivered):
        self.sights.update(sights.values())
        leaks, losses = faults(sights, delivered)
        self.leaks += [(seed, number) for number in leaks]
        self.losses += [(seed, number) for number in losses]

    def __str__(self):
        return (
            f"{len(self.leaks)} leaks in {self.sights[Sight.UNSEEN]} unseen texts, "
            f"{len(self.losses)} losses in {self.sights[Sight.SEEN]} seen texts "
            f"({self.sights[Sight.BORDERLINE]} borderline)"
        )


def faults(sights, delivered):
    return (
        [number for number, sight in sights.items() if sight is Sight.UNSEEN and number in delivered],
        [number for number, sight in sights.items() if sight is Sight.SEEN and number not in delivered],
    )


class Oracle(contextlib.ExitStack):
    def __init__(self, browser, proxy, site):
        super().__init__()
        self.static, self.guard = Score(), Score()
        self._proxy, self._site = proxy, site
        for path, picture in PICTURES.items():
            site.serve(path, picture)
        self._without_scripts, self._with_scripts, self._guarded = (
            self.enter_context(browser.new_context(viewport=VIEWPORT, **options)).new_page()
            for options in ({"java_script_enabled": False}, {}, {"proxy": proxy.playwright})
        )

    def judge(self, seed):
        """Every third page also restyles itself by script, which only the guard can follow.

        Every tenth reaches the guarded tab as a blob, which the proxy never sees.
        """
        page = generate(seed, scripts=seed % 3 == 0)
        self._site.serve(f"/{seed}/sheet.css", page.sheet)
        url = self._site.serve(f"/{seed}/page.html", page.html)
        sights = _sights(self._without_scripts, url, page.numbers)
        reply = self._proxy.fetch(url)
        assert reply.status == 200, reply.text
        self.static.add(seed, sights, reply.text)
        if "<script>" in page.html:
            sights = _sights(self._with_scripts, url, page.numbers)
        if seed % 10 == 1 and page.html.startswith("<!doctype"):
            self._open_as_blob(page.html.replace("<title>", f"<base href={url}><title>"))
        else:
            self._guarded.goto(url)
        self.guard.add(seed, sights, self._read_guarded(sights))

    def _open_as_blob(self, html):
        self._guarded.goto(self._site.serve("/launcher.html", "<p>"))
        blob = f"new Blob([{json.dumps(html)}], {{type: 'text/html'}})"
        self._guarded.evaluate(f"void (location = URL.createObjectURL({blob}))")
        self._guarded.wait_for_url("blob:**")

    def _read_guarded(self, sights):
        with Camera(self._guarded) as camera:
            for _ in range(_LOOKS):  # The guard may need a frame or two after an animation ends.
                self._guarded.evaluate(_TWO_FRAMES)
                delivered = " ".join(node["nodeValue"] for node in camera.texts())
                if not any(faults(sights, delivered)):
                    break
        return delivered


def _sights(page, url, numbers):
    page.goto(url)
    with Camera(page) as camera:
        return camera.sights(numbers)
