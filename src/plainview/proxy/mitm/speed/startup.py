"""Makes loading the proxy quick. It has to come before the first import of mitmproxy."""

import contextlib
import gc
import os
from collections.abc import Iterator

from plainview.proxy.mitm.speed import SPEED_VARIABLE
from plainview.system.imports import left_out, loading, loading_variables, skip_init

_HTTP3 = ("aioquic", "mitmproxy.proxy.layers.quic", "mitmproxy.proxy.layers.http._http3")
# mitmproxy's own configuration files, and the languages of its commands and filters.
_USER_INTERFACE = ("ruamel", "pyparsing", "mitmproxy.command_lexer", "mitmproxy.flowfilter")

# A request makes a few hundred objects, so at the default of 700 nearly each one would pay for a collection.
_OBJECTS_PER_COLLECTION = 10_000
# Under load, exchanges reach the oldest generation before they end. Python would let 50 MB of them pile up there.
_MIDDLE_ROUNDS, _OLD_ROUNDS = 10, 1


@contextlib.contextmanager
def quick_imports() -> Iterator[None]:
    """The `__init__` of mitmproxy's addons would load all of them, Flask and an LDAP client included."""
    skip_init("mitmproxy.addons")
    gc.set_threshold(_OBJECTS_PER_COLLECTION, _MIDDLE_ROUNDS, _OLD_ROUNDS)
    unused = () if os.environ.get(SPEED_VARIABLE) == "off" else (*_HTTP3, *_USER_INTERFACE)
    with loading(), loading_variables(), left_out(*unused):
        yield
