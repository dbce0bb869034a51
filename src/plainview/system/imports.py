"""Ways to load less, and sooner. Only a command's own process may use them."""

import contextlib
import gc
import importlib.util
import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

LOADING_VARIABLES = {
    # The detector's products are small, and the threads that numpy starts would spin on every core.
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # Looking for plugins reads the metadata of every installed package.
    "PYDANTIC_DISABLE_PLUGINS": "1",
}


def skip_init(package: str) -> None:
    """Let the package's modules be imported without running its `__init__`."""
    if package not in sys.modules and (spec := importlib.util.find_spec(package)):
        sys.modules[package] = importlib.util.module_from_spec(spec)


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """What is made inside the block stays for good, so no time goes to looking for garbage in it."""
    is_hiding = "rich" not in sys.modules
    sys.modules.setdefault("rich", None)  # type: ignore[arg-type]  # structlog would load it for a renderer we don't use.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        if is_hiding:
            del sys.modules["rich"]


@contextlib.contextmanager
def loading_variables() -> Iterator[None]:
    """For the first import of numpy or of a pydantic model. A program that is started later does not inherit them."""
    added = LOADING_VARIABLES.keys() - os.environ.keys()
    os.environ.update({name: LOADING_VARIABLES[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


@contextlib.contextmanager
def left_out(*packages: str) -> Iterator[None]:
    """For what a library imports only for features that are off. Each name in them is a class that can't be called.

    An import after the block gets the real package.
    """
    finder = _Placeholders([package for package in packages if package not in sys.modules])
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        for name in finder.made:
            placeholder, (parent, _, child) = sys.modules.pop(name), name.rpartition(".")
            # Else `from parent import child` would still find it.
            if parent in sys.modules and vars(sys.modules[parent]).get(child) is placeholder:
                delattr(sys.modules[parent], child)


class _Placeholder(type):
    def __getattr__(cls, name: str) -> "_Placeholder":
        return _placeholder(cls.__name__, name)

    def __call__(cls, *_: object, **__: object) -> NoReturn:
        raise RuntimeError(f"{cls.__name__} was not loaded")


def _placeholder(owner: str, name: str) -> _Placeholder:
    if name.startswith("__"):
        raise AttributeError(name)
    return _Placeholder(f"{owner}.{name}", (), {})


class _Placeholders:
    """An import hook."""

    def __init__(self, packages: list[str]) -> None:
        self._prefixes = tuple(f"{package}." for package in packages)
        self.made: list[str] = []

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if f"{name}.".startswith(self._prefixes) else None

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.made.append(module.__name__)
        vars(module)["__getattr__"] = lambda name: _placeholder(module.__name__, name)
