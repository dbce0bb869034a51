"""Starts the parts in the order that wastes least: the server, then the proxy and the browser in a thread.

Loading takes most of a start, so each import here stands after what can run meanwhile.
"""

import contextlib
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plainview.mcp.attach import attach, output_folder, prepare_places
from plainview.mcp.server_process import ServerProcess, server_process
from plainview.mcp.servers import Server
from plainview.system.environment import READER_VARIABLE
from plainview.system.imports import loading_variables
from plainview.system.listening import free_port
from plainview.system.state_dir import policy_to_load, prepare_state_dir

if TYPE_CHECKING:
    from plainview.browser.protected import Options, ProtectedBrowser
    from plainview.policy import Policy
    from plainview.process.proxy_process import ProxyProcess
    from plainview.tasks.starts import Start

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

type _Running = tuple[ProxyProcess, ProtectedBrowser | None]


@dataclass
class Launch:
    """`running` gives the proxy and the browser once they are up, or raises PlainviewError."""

    options: "Options"
    state_dir: Path
    # A private folder for what the server writes.
    output: Path
    # Closing it stops everything.
    stack: contextlib.ExitStack
    start: "Start" = field(init=False)
    process: ServerProcess = field(init=False)
    running: Future[_Running] = field(init=False)
    # Called from another thread with each line of the proxy's log.
    listeners: list[Callable[[dict[str, Any]], None]] = field(default_factory=list)


@contextlib.contextmanager
def launching(server: Server, command: Sequence[str], options: "Options") -> Iterator[Launch]:
    """Raises PlainviewError."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
    os.environ[READER_VARIABLE] = "model"  # For the proxy.
    state_dir = prepare_state_dir(Path(options["state_dir"] or ""))
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="plainview-mcp-")))
        launch = Launch(options, state_dir, stack.enter_context(output_folder()), stack)
        places, policy = {"folder": str(folder), "output": str(launch.output)}, _policy_in_file(launch)
        if is_early := server.browser and server.programs:  # It first connects at a call.
            options["cdp_port"] = options["cdp_port"] or free_port()
            places["cdp_url"] = f"http://127.0.0.1:{options['cdp_port']}"
            launch.process = stack.enter_context(server_process(*attach(server, command, policy, places)))
        _start_own_parts(server, launch, policy)
        if not is_early:
            proxy, browser = launch.running.result()
            addresses = (browser.cdp_url, browser.chromium.ws_url) if browser else ()
            places |= prepare_places(folder, proxy.url, proxy.ca, *addresses)
            launch.process = stack.enter_context(server_process(*attach(server, command, policy, places)))
        yield launch


def _policy_in_file(launch: Launch) -> "Policy | None":
    """Only a file can name a secret, which the server must not inherit."""
    if not (file := policy_to_load(launch.options["policy"], launch.state_dir)):
        return None
    from plainview.policy import load_policy

    return load_policy(file, launch.options["allow"])


def _start_own_parts(server: Server, launch: Launch, policy: "Policy | None") -> None:
    with loading_variables():
        import plainview.agent.gate  # noqa: F401 (the proxy needs nearly all that it does, and is spared loading it)
    from plainview.audit.lines import render
    from plainview.browser.protected import protected_browser, proxy_for
    from plainview.detect import load_detector
    from plainview.detect.values import DetectorSettings
    from plainview.process.spare import spare_process
    from plainview.tasks.starts import task_for_start

    def on_event(event: dict[str, Any]) -> None:
        for listener in launch.listeners:
            listener(event)
        print(render(event) + "\n", end="", file=sys.stderr, flush=True)

    detector = policy.content_settings().detector if policy else DetectorSettings()
    if not detector.classifier:  # The owner's own code may start threads.
        with loading_variables():
            load_detector(detector).warm_up()
    stack, options = launch.stack, launch.options
    spare = stack.enter_context(spare_process())
    launch.start = stack.enter_context(task_for_start(launch.state_dir, options["store"], f"mcp {server.name}"))
    options["task"], options["on_event"] = launch.start.task_id, on_event
    # The worker is joined first, so what it was still starting is stopped too.
    processes = stack.enter_context(contextlib.ExitStack())

    def start() -> _Running:
        if not server.browser:
            return processes.enter_context(proxy_for(options, spare)), None
        browser = processes.enter_context(protected_browser(options, spare, clients_wait=True))
        return browser.proxy, browser

    launch.running = stack.enter_context(ThreadPoolExecutor(1)).submit(start)
