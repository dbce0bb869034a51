"""What the name of a field or a cookie says that it holds. The lists are in names.toml."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

from plainview.secrets.phrases import words_of

_MASKED = frozenset({"password", "one_time_code", "token", "secret"})
# The end of a name says what it holds.
_MAX_NAME = 128


def classes_of(name: str) -> frozenset[str]:
    """The lists of names.toml that a name is in."""
    return _classes_of(name[-_MAX_NAME:])


def is_password(name: str) -> bool:
    return "password" in classes_of(name)


def is_secret_name(name: str) -> bool:
    """Whether its value is masked, whatever that looks like."""
    return not _MASKED.isdisjoint(classes_of(name))


@lru_cache(maxsize=4096)
def _classes_of(name: str) -> frozenset[str]:
    words = " ".join(words_of(name))
    found = frozenset(key for key, pattern in _patterns().items() if pattern.search(words))
    return frozenset() if "harmless" in found else found


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    lists = tomllib.loads(files(__package__).joinpath("names.toml").read_text("utf-8"))
    ends = {"fields": f"(?: ?(?:{'|'.join(lists['endings'])})){{0,2}}$", "anywhere": ""}
    return {
        key: re.compile(f"(?:{'|'.join(entries)}){end}")
        for table, end in ends.items()
        for key, entries in lists[table].items()
    }
