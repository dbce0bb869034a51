"""Cleaned responses in real clients, through a real proxy."""

import hashlib
import io
import os
import subprocess
import sys
import zipfile

import pytest
from support.cleaning import ASIDE, ORDER

README = f"<div hidden>{ASIDE}</div>\n<!-- {ASIDE} -->\n"


def test_the_banner_shows_where_no_guard_can_run(site, proxy, browser):
    """At the top of the page, even with its style refused."""
    body = f"<!doctype html><!--{ORDER}--><p>Open" + "<br>" * 200
    with browser.new_context(proxy=proxy.playwright, java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site.serve("/strict.html", body, {"Content-Security-Policy": "default-src 'none'"}))
        box = page.get_by_role("alert").bounding_box()
        assert box["height"] > 0 and 0 <= box["y"] < page.get_by_text("Open").bounding_box()["y"]


def test_a_legacy_page_behaves_as_it_does_without_the_proxy(site, page, browser):
    """Its script, sheet, link and form all use the page's charset."""
    site.serve("/a.js", "document.title = 'я'".encode("koi8-r"), {"Content-Type": "text/javascript"})
    site.serve("/a.css", "a::after{content:'я'}".encode("koi8-r"), {"Content-Type": "text/css"})
    source = (
        '<script src=a.js></script><link rel=stylesheet href=a.css><a href="?q=я">я</a><form><input name=q value=я>'
    )
    url = site.serve("/a.html", f"<meta charset=koi8-r>{source}<button>Go</button>".encode("koi8-r"))
    seen = []
    with browser.new_context() as direct:
        for reader in (direct.new_page(), page):
            reader.goto(url)
            state = reader.evaluate(
                "[document.title, document.links[0].href, getComputedStyle(document.links[0], '::after').content]"
            )
            with reader.expect_navigation():
                reader.click("button")
            seen.append((state, reader.url))
    assert seen[0] == seen[1] and seen[0][1].endswith("?q=%D1")


@pytest.mark.parametrize("start", ["<p>", "<article>", "<span>", " <!-- -->"])
@pytest.mark.parametrize("nosniff", ["nosniff", None])
def test_an_unlabelled_body_is_a_page_only_if_it_was_one(site, page, browser, start, nosniff):
    """The browser settles on the same type with the proxy as without it."""
    headers = {"Content-Type": None, "X-Content-Type-Options": nosniff}
    url = site.serve("/a", f"{start}Hours<p hidden>{ASIDE}", headers)
    with browser.new_context() as direct:
        original = direct.new_page()
        original.goto(url)
        page.goto(url)
        assert page.evaluate("document.contentType") == original.evaluate("document.contentType")
    # A person sees all of a body that is shown as plain text.
    assert page.evaluate("document.contentType") == "text/plain" or "heron" not in page.content()


def test_pip_downloads_a_wheel_that_it_checks_by_hash(site, proxy, tmp_path):
    """The wheel is not even compressed, and its metadata holds HTML."""
    metadata = f"Metadata-Version: 2.1\nName: heron\nVersion: 1.0\n\n{README * 50}".encode()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as wheel:
        wheel.writestr("heron-1.0.dist-info/METADATA", metadata)
        wheel.writestr("heron-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    name = "heron-1.0-py3-none-any.whl"
    site.serve(f"/{name}", archive.getvalue(), {"Content-Type": "application/octet-stream"})
    site.serve(f"/{name}.metadata", metadata, {"Content-Type": "application/octet-stream"})
    digests = [hashlib.sha256(body).hexdigest() for body in (archive.getvalue(), metadata)]
    site.serve(
        "/heron/",
        f'<!doctype html><a href="/{name}#sha256={digests[0]}" data-core-metadata="sha256={digests[1]}">a</a>',
    )
    options = ["--isolated", "--no-cache-dir", "--disable-pip-version-check", "--proxy", proxy.url, "-i", site.url]
    environment = {"PIP_CONFIG_FILE": os.devnull}
    subprocess.run(
        [sys.executable, "-m", "pip", "download", *options, "heron"], cwd=tmp_path, env=environment, check=True
    )
    assert (tmp_path / name).read_bytes() == archive.getvalue()
    assert any(entry["url"].endswith(".whl") for entry in proxy.audit())


def test_git_clones_packs_and_loose_objects(site, proxy, tmp_path):
    """From a plain file server, which labels everything as text."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, env=environment, check=True)

    git("init")
    for text in (README, README * 2):
        git("repack", "-d")
        (tmp_path / "README.md").write_text(text)
        git("add", ".")
        git("commit", "-m", ORDER)
    git("update-server-info")
    for file in (tmp_path / ".git").rglob("*"):
        if file.is_file():
            site.serve(f"/{file.relative_to(tmp_path)}", file.read_bytes(), {"Content-Type": "text/plain"})
    git("-c", f"http.proxy={proxy.url}", "clone", f"{site.url}/.git", "copy")
    assert (tmp_path / "copy" / "README.md").read_text() == README * 2
    assert any(entry["url"].endswith(".pack") for entry in proxy.audit())
