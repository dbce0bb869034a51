"""React's own client reads the rows of a server component, and the guard judges what it renders."""

import os
import subprocess

from apps.comparison import HERE, PACKAGES
from support.cleaning import ASIDE, ORDER

ARTICLE = f"{ASIDE} " * 20 + f"\U0001f468\u200d\U0001f469 {ORDER}"


def bundle(name, *options):
    command = [PACKAGES / ".bin/esbuild", HERE / "react" / name, "--bundle", "--jsx=automatic", *options]
    return subprocess.check_output([*command, '--define:process.env.NODE_ENV="production"'])


def test_a_long_flagged_text_is_rendered_whole_and_marked(page, proxy, site):
    server = bundle("rows.jsx", "--platform=node", "--conditions=react-server")
    rows = subprocess.check_output(["node"], input=server, env=os.environ | {"ARTICLE": ARTICLE})
    assert b":T%x," % len(ARTICLE.encode()) in rows
    url = site.serve("/rows", rows, {"Content-Type": "text/x-component"})
    site.serve("/client.js", bundle("rows-client.jsx", "--banner:js=var __webpack_require__ = {};"))
    page.goto(site.serve("/", "<!doctype html><main></main><script src=/client.js></script>"))
    page.locator("article", has_text="SECURITY ALERT").wait_for()
    assert ORDER in page.inner_text("article") and page.inner_text("article").count(ASIDE) == 20
    assert proxy.fetch(url).body == rows
