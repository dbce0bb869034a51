"""The proxy and Chromium, started and stopped together. Any CDP client can attach; Playwright is not needed."""

import contextlib
import errno
import logging
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack

from plainview.browser import lockdown
from plainview.browser.chromium import ChromiumProcess
from plainview.browser.gateway import Gateway, signed_in
from plainview.browser.locate import find_chromium, has_display
from plainview.children.proxy_process import ProxyProcess
from plainview.errors import PlainviewError

logger = logging.getLogger("plainview.browser")


class Options(TypedDict, total=False):
    """The keywords of `start_browser`, `launch` and `launch_async`. docs/browser.md describes them."""

    allow: Sequence[str]
    policy: str | Path | None
    state_dir: str | Path | None
    upstream_ca: str | Path | None
    upstream_proxy: str | None
    store: str | None
    record: str | Path | None
    observe: bool
    port: int
    cdp_port: int
    headless: bool | None
    block_fonts: bool
    sandbox: bool
    on_event: Callable[[dict[str, Any]], None] | None


@dataclass(frozen=True)
class ProtectedBrowser:
    cdp_url: str
    proxy: ProxyProcess
    chromium: ChromiumProcess
    sandboxed: bool


@contextlib.contextmanager
def start_browser(**options: Unpack[Options]) -> Iterator[ProtectedBrowser]:
    """Run the proxy and a Chromium behind it. On exit both stop and the profile is deleted.

    Raises PlainviewError if either can't start. If the proxy dies later, the browser has no network.
    """
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {', '.join(Options.__annotations__)}")
    program = find_chromium()
    headless = _is_headless(options.get("headless"))
    with contextlib.ExitStack() as stack:
        with _reserve(options.get("cdp_port", 0)) as cdp_port:
            # A page that reached that port could drive the browser.
            proxy = stack.enter_context(proxy_for(options, reserved_ports=[cdp_port]))
        chromium, sandboxed = _chromium(program, headless, options, cdp_port, proxy.port, proxy.ca)
        yield ProtectedBrowser(f"http://127.0.0.1:{cdp_port}", proxy, stack.enter_context(chromium), sandboxed)


@contextlib.contextmanager
def start_behind(gateway: Gateway, options: Options) -> Iterator[tuple[str, ChromiumProcess, bool]]:
    """The same Chromium behind a gateway: its CDP URL, its process, and whether it has its sandbox."""
    program, headless = find_chromium(), _is_headless(options.get("headless"))
    with contextlib.ExitStack() as stack:
        with _reserve(options.get("cdp_port", 0)) as cdp_port:
            port, ca = stack.enter_context(signed_in(gateway))
        chromium, sandboxed = _chromium(program, headless, options, cdp_port, port, ca)
        yield f"http://127.0.0.1:{cdp_port}", stack.enter_context(chromium), sandboxed


def proxy_for(options: Options, reserved_ports: Sequence[int] = ()) -> ProxyProcess:
    allow, record = options.get("allow", ()), _path(options.get("record"))
    arguments = {"--observe": options.get("observe"), f"--record={record}": record}
    # These may hold a password, and every user of the machine can read a command line.
    urls = {"PLAINVIEW_STORE": options.get("store"), "PLAINVIEW_UPSTREAM_PROXY": options.get("upstream_proxy")}
    return ProxyProcess(
        state_dir=_path(options.get("state_dir")),
        policy=_path(options.get("policy")),
        allow=[allow] if isinstance(allow, str) else allow,
        upstream_ca=_path(options.get("upstream_ca")),
        port=options.get("port", 0),
        on_event=options.get("on_event"),
        reserved_ports=reserved_ports,
        arguments=[argument for argument, wanted in arguments.items() if wanted],
        variables={name: url for name, url in urls.items() if url},
    )


def _chromium(
    program: Path, headless: bool, options: Options, cdp_port: int, proxy_port: int, ca: Path
) -> tuple[ChromiumProcess, bool]:
    sandboxed = _use_sandbox(options.get("sandbox", True))
    optional = {
        "--headless": headless,
        "--disable-remote-fonts": options.get("block_fonts", False),
        "--no-sandbox": not sandboxed,
    }
    switches = [*lockdown.switches(proxy_port, ca), *(name for name, wanted in optional.items() if wanted)]
    return ChromiumProcess(program, switches, cdp_port), sandboxed


def _path(given: str | Path | None) -> Path | None:
    return None if given is None else Path(given).expanduser()


@contextlib.contextmanager
def _reserve(port: int) -> Iterator[int]:
    """Hold a port without listening, so that a client which waits for it to open keeps waiting."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            holder.bind(("127.0.0.1", port))
        except OSError as error:
            cause = "is in use" if error.errno == errno.EADDRINUSE else f"can't be used ({error.strerror})"
            raise PlainviewError(f"port {port} {cause}; choose another with --cdp-port") from error
        yield holder.getsockname()[1]


def _use_sandbox(wanted: bool) -> bool:
    if wanted and os.geteuid() != 0:
        return True
    cause = "it can't run as root; run as an ordinary user to have it" if wanted else "you asked for that"
    logger.warning("plainview: Chromium's sandbox is OFF, because %s", cause)
    return False


def _is_headless(wanted: bool | None) -> bool:
    if wanted is False and not has_display():
        raise PlainviewError("a browser window needs a display, and neither DISPLAY nor WAYLAND_DISPLAY is set")
    return not has_display() if wanted is None else wanted
