"""Makes loading the proxy quick. It has to come before the first import of mitmproxy."""

import contextlib
import gc
import importlib.util
import sys
from collections.abc import Iterator

_ADDONS = "mitmproxy.addons"
# A request makes a few hundred objects, so at the default of 700 nearly each one would pay for a collection.
_OBJECTS_PER_COLLECTION = 10_000
# Under load, exchanges reach the oldest generation before they end. Python would let 50 MB of them pile up there.
_MIDDLE_ROUNDS, _OLD_ROUNDS = 10, 1


@contextlib.contextmanager
def quick_imports() -> Iterator[None]:
    """The `__init__` of mitmproxy's addons would load all of them, Flask and an LDAP client included."""
    if _ADDONS not in sys.modules and (spec := importlib.util.find_spec(_ADDONS)):
        sys.modules[_ADDONS] = importlib.util.module_from_spec(spec)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION, _MIDDLE_ROUNDS, _OLD_ROUNDS)
        gc.enable()
