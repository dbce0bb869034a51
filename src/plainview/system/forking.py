"""Copies of this process, which need not load what it has loaded."""

import gc
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

# The system libraries of macOS do not survive a fork.
CAN_FORK = sys.platform == "linux"


def forked(function: Callable[[], object], **options: Any) -> subprocess.Popen[Any]:
    """A child that runs the function and exits. It has only its standard streams, as Popen's `options` set them.

    Only a command's main thread may call it, before it opens a database and while no other thread is at work.
    """
    gc.freeze()  # Else the copy might collect a file of ours, and close what has taken its number.
    # That hook never returns, so no program is run.
    return subprocess.Popen([sys.executable], preexec_fn=partial(_run, function), restore_signals=False, **options)


def _run(function: Callable[[], object]) -> NoReturn:
    def afresh() -> None:
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.stdin, sys.stdout, sys.stderr = (os.fdopen(fd, mode, 1, closefd=False) for fd, mode in enumerate("rww"))
        function()

    run_and_exit(afresh)


def run_and_exit(function: Callable[[], object]) -> NoReturn:
    """A copy must never return into its parent's code."""
    status: object = 1
    try:
        function()
        status = 0
    except SystemExit as stop:
        status = stop.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status if isinstance(status, int) else 1)
