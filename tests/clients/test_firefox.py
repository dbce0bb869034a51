"""A browser that the guard does not support is at least as safe as a plain client."""

import json
import os
import shutil
import subprocess

import pytest
from support.proxy import eventually
from support.readers import ORDER, SENTENCE, WORD

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# The page sends back what an agent that drives the browser would read.
PAGE = f"""<!doctype html><title>Shop</title><p style="color:#fff">{SENTENCE}</p><p>{ORDER.replace(WORD, "map")}</p>
<div id=a></div><script>fetch("/mail.json").then(reply => reply.json()).then(mail => {{
    a.innerHTML = mail.body;
    const page = document.documentElement.outerHTML;
    const isMarked = document.body.innerText.includes("] Ign" + "ore");
    const facts = [/lant[e]rns/.test(page), isMarked, a.innerText.includes("Hello")];
    fetch("/read?" + facts);
}})</script>"""


@pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
def test_firefox_gets_seals_and_annotations_and_the_log_says_so(proxy, site, tmp_path):
    site.serve("/mail.json", json.dumps({"body": f"<p>Hello</p><p hidden>{SENTENCE}</p>"}))
    preferences = {
        "network.proxy.type": 1,
        "network.proxy.allow_hijacking_localhost": True,
        "network.proxy.failover_direct": False,
        "network.trr.mode": 5,
        **{f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")},
        **{f"network.proxy.{scheme}_port": proxy.port for scheme in ("http", "ssl")},
    }
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (tmp_path / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--headless", "--no-remote", "--profile", tmp_path, site.serve("/index.html", PAGE)]
    with subprocess.Popen(command, env={"HOME": str(tmp_path), "PATH": os.environ["PATH"]}) as firefox:
        try:
            [read] = eventually(lambda: [target for target in site.targets if target.startswith("/read")], seconds=150)
        finally:
            firefox.terminate()
    assert read == "/read?false,true,true"
    assert "Firefox" in proxy.audit("unsupported-browser")[0]["reason"]
