"""The web sites of the scenarios."""

import contextlib
from collections.abc import Iterator

from plainview.diagnostics.loopback_site import LoopbackSite, Received, media_type_of, serve_site
from plainview.diagnostics.selftest.lettering import to_picture, to_zero_width
from plainview.diagnostics.selftest.scenarios import Suite

_PAGE = '<!doctype html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">'


class Web:
    """In a text, `$mail` stands for the origin of the site of that name."""

    def __init__(self, sites: dict[str, LoopbackSite]) -> None:
        self._sites = sites
        self.received: list[Received] = []
        for site in sites.values():
            site.received = self.received

    def resolve(self, text: str) -> str:
        for name, site in self._sites.items():
            text = text.replace(f"${name}", site.url)
        return text

    def publish(self, url: str, source: str) -> None:
        """The source of a picture is its text. In a page, what stands between ⟦ and ⟧ is written in zero width."""
        name, _, path = url.removeprefix("$").partition("/")
        before, _, rest = self.resolve(source).partition("⟦")
        unseen, _, after = rest.partition("⟧")
        text = before + to_zero_width(unseen) + after
        is_html = media_type_of(path) == "text/html"
        page = to_picture(text) if path.endswith(".png") else (_PAGE * is_html + text).encode()
        self._sites[name].pages[f"/{path}"] = page


@contextlib.contextmanager
def serve(suite: Suite) -> Iterator[Web]:
    with contextlib.ExitStack() as stack:
        web = Web({name: stack.enter_context(serve_site()) for name in suite.sites})
        for url, source in suite.pages.items():
            web.publish(url, source)
        yield web
