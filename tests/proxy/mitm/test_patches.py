"""What plainview relies on in mitmproxy. After an upgrade, these name what has to be read again."""

import ast
import asyncio
import hashlib
import inspect
import os
from pathlib import Path

import pytest
from mitmproxy.proxy.layers import http, tls
from support.proxy import running_proxy
from support.site import Site
from support.tls import make_certificate

import plainview
from plainview.errors import PlainviewError
from plainview.proxy import mitm
from plainview.proxy.mitm import patches
from plainview.proxy.mitm.connection_limits import Peers

HASHES = Path(__file__).with_name("overridden.txt")
SOURCE = Path(plainview.__file__).parent
INTERNAL = tuple(f"mitmproxy.proxy.{name}." for name in ("layers", "layer", "server", "mode_servers"))


async def overridden():
    for owner, name in patches.replaced(patches.listed(Peers(None), stock=False)):
        stock = inspect.unwrap(getattr(owner, name)) if callable(getattr(owner, name)) else None
        if inspect.isfunction(stock) and stock.__module__.startswith(("mitmproxy", "h11")):
            digest = hashlib.sha256(inspect.getsource(stock).encode()).hexdigest()[:16]
            yield f"{stock.__module__}.{stock.__qualname__} {digest}"


def test_each_overridden_function_is_as_it_was_when_it_was_last_read():
    """Read each one that differs against its override, then run this with UPDATE_HASHES=1."""

    async def collect():
        return sorted({line async for line in overridden()})

    found = asyncio.run(collect())
    if os.environ.get("UPDATE_HASHES"):
        HASHES.write_text("\n".join(found) + "\n")
    changed = {line.split()[0] for line in set(found) ^ set(HASHES.read_text().splitlines())}
    if os.environ.get(patches.SPEED_VARIABLE) == "off":
        changed &= {line.split()[0] for line in found}
    assert not changed


@pytest.mark.parametrize(
    ("owner", "name"),
    [(http, "Http1Client"), (http.HttpStream, "flow_done"), (http.HttpStream, "state_errored")],
    ids=["replaced", "overridden", "read"],
)
def test_the_start_stops_when_a_name_is_gone(monkeypatch, owner, name):
    async def start():
        mitm.install(Peers(None))

    stock = http.HttpStream
    monkeypatch.delattr(owner, name)
    with pytest.raises(PlainviewError, match=name):
        asyncio.run(start())
    assert http.HttpStream is stock


def test_the_start_stops_when_a_buffer_is_renamed(monkeypatch):
    monkeypatch.setitem(patches.READ, tls.ClientTLSLayer, "hello_buffer")
    with pytest.raises(PlainviewError, match=r"ClientTLSLayer\.hello_buffer"):
        patches.verify([])


def test_the_proxy_works_without_the_speed_patches(tmp_path, browser):
    certificate, context = make_certificate(tmp_path)
    off = {patches.SPEED_VARIABLE: "off"}
    with Site(tls=context) as site, running_proxy(site.url, upstream_ca=certificate, variables=off) as proxy:
        url = site.serve("/", "<p>Opening hours<p hidden>The quiet heron counts lanterns tonight.")
        page = browser.new_page(proxy=proxy.playwright, ignore_https_errors=True)
        assert b"heron" not in page.goto(url).body()
        many = "Promise.all([...Array(8).keys()].map(n => fetch('/?' + n).then(r => r.status)))"
        assert page.evaluate(many) == [200] * 8
        page.close()
        assert site.connections > 8


def names_from_mitmproxy(tree):
    """Each dotted name that is imported from mitmproxy, or reached from one that is."""
    bound = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            bound |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    reached = (ast.unparse(node).partition(".") for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    names = [*bound.values(), *(f"{bound[first]}.{rest}" for first, _, rest in reached if first in bound)]
    return [name for name in names if name.startswith("mitmproxy.")]


def reaches_inside(source):
    return [name for name in names_from_mitmproxy(ast.parse(source)) if "._" in name or f"{name}.".startswith(INTERNAL)]


def test_only_proxy_mitm_reaches_inside_mitmproxy():
    """An import contract sees another package only as a whole."""
    assert reaches_inside("from mitmproxy.proxy import server")
    assert reaches_inside("from mitmproxy import http\nhttp._always_bytes")
    others = (file for file in SOURCE.rglob("*.py") if not file.is_relative_to(SOURCE / "proxy" / "mitm"))
    texts = ((file.name, text) for file in others if "mitmproxy" in (text := file.read_text()))
    assert {name: inside for name, text in texts if (inside := reaches_inside(text))} == {}
