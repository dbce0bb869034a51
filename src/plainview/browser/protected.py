"""The proxy and Chromium, started and stopped together. Any CDP client can attach; Playwright is not needed."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from plainview.browser import lockdown
from plainview.browser.chromium import ChromiumProcess
from plainview.browser.downloads import Downloads
from plainview.browser.locate import find_chromium, has_display
from plainview.errors import PlainviewError
from plainview.process.proxy_process import ProxyProcess
from plainview.process.spare import Spare
from plainview.proxy.ca.own import prepare_ca
from plainview.system.listening import free_port, reserve
from plainview.system.state_dir import prepare_state_dir

if TYPE_CHECKING:
    from plainview.agent.gate import Gate
    from plainview.browser.gateway import Gateway

logger = logging.getLogger("plainview.browser")


class Options(TypedDict, total=False):
    """The keywords of `start_browser`, `launch` and `launch_async`. docs/reference/browser.md describes them."""

    allow: Sequence[str]
    policy: str | Path | None
    state_dir: str | Path | None
    upstream_ca: str | Path | None
    upstream_proxy: str | None
    task: str | None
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
    downloads: Downloads


def start_browser(**options: Unpack[Options]) -> contextlib.AbstractContextManager[ProtectedBrowser]:
    """Run the proxy and a Chromium behind it. On exit both stop and the profile is deleted.

    Raises PlainviewError if either can't start. If the proxy dies later, the browser has no network.
    """
    return protected_browser(options)


@contextlib.contextmanager
def protected_browser(
    options: Options, spare: Spare | None = None, *, clients_wait: bool = False
) -> Iterator[ProtectedBrowser]:
    """The two start side by side, unless a client could attach before the proxy listens."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {', '.join(Options.__annotations__)}")
    program, headless = find_chromium(), _is_headless(options.get("headless"))
    with contextlib.ExitStack() as stack:
        # The browser is stopped first.
        for_proxy, starting = stack.enter_context(contextlib.ExitStack()), contextlib.ExitStack()
        with starting:
            with reserve(options.get("cdp_port", 0), "--cdp-port") as cdp_port:
                port = free_port(options.get("port", 0))
                # A page that reached the CDP port could drive the browser.
                proxy = proxy_for(options | Options(port=port), spare, browser_port=cdp_port)
                starting.enter_context(proxy.while_starting(for_proxy))
                if (options.get("cdp_port") and not clients_wait) or not _settle_ca(proxy.state_dir):
                    starting.close()
            downloads = Downloads(lambda: _download_gate(proxy, options), options.get("on_event"))
            stack.callback(downloads.close)
            chromium, sandboxed = _chromium(program, headless, options, cdp_port, port, proxy.ca, downloads)
            stack.enter_context(chromium)
        yield ProtectedBrowser(f"http://127.0.0.1:{cdp_port}", proxy, chromium, sandboxed, downloads)


@contextlib.contextmanager
def start_behind(gateway: "Gateway", options: Options) -> Iterator[tuple[str, ChromiumProcess, bool]]:
    """The same Chromium behind a gateway: its CDP URL, its process, and whether it has its sandbox."""
    from plainview.browser.gateway import signed_in

    program, headless = find_chromium(), _is_headless(options.get("headless"))
    with contextlib.ExitStack() as stack:
        with reserve(options.get("cdp_port", 0), "--cdp-port") as cdp_port:
            port, ca = stack.enter_context(signed_in(gateway))
        chromium, sandboxed = _chromium(program, headless, options, cdp_port, port, ca)
        yield f"http://127.0.0.1:{cdp_port}", stack.enter_context(chromium), sandboxed


def proxy_for(options: Options, spare: Spare | None = None, browser_port: int | None = None) -> ProxyProcess:
    """`browser_port` is the CDP port of the browser that will be launched behind it, if one will."""
    allow, record = options.get("allow", ()), _path(options.get("record"))
    arguments = {"--observe": options.get("observe"), f"--record={record}": record, "--client=browser": browser_port}
    # These may hold a password, and every user of the machine can read a command line.
    urls = {"PLAINVIEW_STORE": options.get("store"), "PLAINVIEW_UPSTREAM_PROXY": options.get("upstream_proxy")}
    return ProxyProcess(
        state_dir=_path(options.get("state_dir")),
        policy=_path(options.get("policy")),
        allow=[allow] if isinstance(allow, str) else allow,
        upstream_ca=_path(options.get("upstream_ca")),
        port=options.get("port", 0),
        on_event=options.get("on_event"),
        reserved_ports=[browser_port] if browser_port else [],
        arguments=[argument for argument, wanted in arguments.items() if wanted],
        variables={name: value for name, value in (urls | {"TASK_ID": options.get("task")}).items() if value},
        spare=spare,
    )


def _settle_ca(state_dir: Path) -> bool:
    """False if only the proxy can tell which CA it signs with, or why it has none."""
    with contextlib.suppress(OSError):
        return not os.environ.get("PLAINVIEW_CA_CERT") and bool(prepare_ca(prepare_state_dir(state_dir)))
    return False


def _chromium(
    program: Path,
    headless: bool,
    options: Options,
    cdp_port: int,
    proxy_port: int,
    ca: Path,
    downloads: Downloads | None = None,
) -> tuple[ChromiumProcess, bool]:
    sandboxed = _use_sandbox(options.get("sandbox", True))
    optional = {
        "--headless": headless,
        "--disable-remote-fonts": options.get("block_fonts", False),
        "--no-sandbox": not sandboxed,
    }
    switches = [*lockdown.switches(proxy_port, ca), *(name for name, wanted in optional.items() if wanted)]
    return ChromiumProcess(program, switches, cdp_port, downloads.receive if downloads else None), sandboxed


def _download_gate(proxy: ProxyProcess, options: Options) -> "Gate":
    from plainview.agent.gate import Gate

    gate = Gate(proxy.state_dir, task=options.get("task"), store=options.get("store"))
    gate.sees_typing = False
    return gate


def _path(given: str | Path | None) -> Path | None:
    return None if given is None else Path(given).expanduser()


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
