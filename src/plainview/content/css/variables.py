"""Custom properties, worked out only when a value that matters asks for them."""

import re
from collections.abc import Mapping

from plainview.content.css.declarations import PENDING, parse_declaration
from plainview.content.css.limits import MAX_VALUE_CHARACTERS, Budget, check_nesting, too_large
from plainview.content.css.properties import Values
from plainview.content.css.sheet import Registration
from plainview.content.css.syntax import SPACE, UNKNOWN, block_end

_REFERENCE = re.compile(r"(var|env)\(", re.IGNORECASE)
_UNREGISTERED = Registration(inherits=True, initial=None)


class Variables:
    """The custom properties that one element declares, in front of those that it inherits."""

    def __init__(
        self, declared: Values, parent: "Variables | None", registered: Mapping[str, Registration], budget: Budget
    ) -> None:
        self._declared = declared
        self._parent = parent
        self._registered = registered
        self._budget = budget
        self._known: dict[str, str | None] = {}
        self._resolving: list[str] = []
        self._cyclic: set[str] = set()
        # Whether it declares a property that is registered as not inherited, so that children can't share this object.
        self.has_private = any(not registered[name].inherits for name in registered.keys() & declared.keys())

    def extended(self, declared: Values) -> "Variables":
        return Variables(declared, self, self._registered, self._budget)

    def resolve(self, longhand: str, pending: str) -> str:
        """The value of a longhand whose declaration waited for variables."""
        _, name, text = pending.split(PENDING, 2)
        filled = self._substitute(text, 0)
        self._budget.spend(len(filled or text) // 2)
        if filled is None:
            return "unset"
        return UNKNOWN if UNKNOWN in filled else parse_declaration(filled, name).get(longhand, "unset")

    def _substitute(self, text: str, depth: int) -> str | None:
        check_nesting(depth)
        self._budget.spend(len(text) // 10)
        pieces, position, size = [], 0, 0
        while match := _REFERENCE.search(text, position):
            end = block_end(text, match.end() - 1)
            name, comma, fallback = text[match.end() : end].partition(",")
            name = name.strip(SPACE)
            value = self._get(name, depth + 1) if match[1].lower() == "var" else _environment(name)
            if value is None and comma:
                value = self._substitute(fallback, depth + 1)
            if value is None:
                return None
            pieces += [text[position : match.start()], value, " "]  # The space keeps `var(--n)px` invalid.
            position = end + 1
            size += len(value)
            self._budget.spend(10 + len(value) // 10)
            if size > MAX_VALUE_CHARACTERS:
                raise too_large(MAX_VALUE_CHARACTERS, "characters in a value")
        return ("".join(pieces) + text[position:]).strip(SPACE)

    def _get(self, name: str, depth: int) -> str | None:
        registration = self._registered.get(name, _UNREGISTERED)
        owner: Variables | None = self
        while owner and name not in owner._known:
            self._budget.spend(1)
            keyword = owner._declared.get(name, "unset").lower()
            if keyword == "initial" or (keyword == "unset" and not registration.inherits):
                return registration.initial
            if keyword not in ("unset", "inherit", "revert"):
                return owner._compute(name, depth)
            owner = owner._parent
        self._known[name] = owner._known[name] if owner else registration.initial
        return self._known[name]

    def _compute(self, name: str, depth: int) -> str | None:
        if name in self._resolving:
            self._cyclic.update(self._resolving[self._resolving.index(name) :])
            return None
        self._resolving.append(name)
        value = self._substitute(self._declared[name], depth)
        self._resolving.pop()
        if value is None or name in self._cyclic:
            value = self._registered.get(name, _UNREGISTERED).initial
        self._known[name] = value
        return value


def _environment(name: str) -> str | None:
    return "0px" if name.startswith(("safe-area-", "keyboard-inset-")) else None
