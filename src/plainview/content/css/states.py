"""Pseudo-classes that depend on an element's own markup, as they stand before anyone touches the page."""

from collections.abc import Callable

from plainview.content.css.page import Page, Tree

_FIELDS = ("input", "select", "textarea")
_CONTROLS = (*_FIELDS, "button", "option", "optgroup", "fieldset")
_NOT_TYPED = ("checkbox", "radio", "button", "submit", "reset", "image", "file", "range", "color", "hidden")


class States:
    def __init__(self, page: Page, tree: Tree) -> None:
        self._page = page
        self._tree = tree

    def elements(self, state: str) -> set[int]:
        finders: dict[str, Callable[[], set[int]]] = {
            "root": lambda: self._tagged("html"),
            "empty": lambda: {element for element in self._all() if self._is_empty(element)},
            "link": lambda: self._with("href", "a", "area"),
            "open": lambda: self._with("open", "details", "dialog"),
            "checked": lambda: self._with("checked", "input") | self.selected_options(),
            "indeterminate": lambda: self._tagged("progress") - self._with("value", "progress"),
            "disabled": lambda: self._with("disabled", *_CONTROLS),
            "enabled": lambda: self._tagged(*_CONTROLS) - self._with("disabled", *_CONTROLS),
            "required": lambda: self._with("required", *_FIELDS),
            "optional": lambda: self._tagged(*_FIELDS) - self._with("required", *_FIELDS),
            "read-write": self._editable,
            "read-only": lambda: self._all() - self._editable(),
            "placeholder-shown": lambda: set(filter(self._is_blank, self._with("placeholder", "input", "textarea"))),
            "invalid": self._invalid,
            "valid": lambda: self._tagged(*_FIELDS, "form", "fieldset", "button") - self._invalid(),
            "in-range": lambda: self._with("min", "input") | self._with("max", "input"),
            # Pages hide custom elements only until their script arrives, and mean them to be read.
            "defined": self._all,
        }
        same = {"scope": "root", "any-link": "link", "-webkit-any-link": "link", "default": "checked"}
        return finders[same.get(state, state)]()

    def selected_options(self) -> set[int]:
        page = self._page
        options: dict[int, list[int]] = {}
        for option in self._tree.named.get("option", ()):
            parent = page.parents[option]
            options.setdefault(page.parents[parent] if page.tags[parent] == "optgroup" else parent, []).append(option)
        selected = self._with("selected", "option")
        for group in options.values():
            if selected.isdisjoint(group):
                selected.update([option for option in group if "disabled" not in page.attributes[option]][:1])
        return selected

    def inheriting(self, attribute: str, accepts: Callable[[str], bool]) -> set[int]:
        """Elements for which the nearest such attribute, on them or above them, is accepted."""
        page, found = self._page, set()
        if accepts(""):
            found.add(self._tree.root)
        for element in range(self._tree.root + 1, self._tree.end):
            value = page.attribute(element, attribute).lower()
            if accepts(value) if value else page.parents[element] in found:
                found.add(element)
        return found - {self._tree.root}

    def _all(self) -> set[int]:
        return set(range(self._tree.root + 1, self._tree.end))

    def _tagged(self, *tags: str) -> set[int]:
        return {element for tag in tags for element in self._tree.named.get(tag, ())}

    def _with(self, attribute: str, *tags: str) -> set[int]:
        return {element for element in self._tree.having(attribute) if self._page.tags[element] in tags}

    def _is_empty(self, element: int) -> bool:
        return self._page.ends[element] == element + 1 and not self._page.nodes[element].text(deep=False)

    def _is_blank(self, field: int) -> bool:
        if self._page.attribute(field, "type").lower() in ("checkbox", "radio"):
            return "checked" not in self._page.attributes[field]
        return not self._page.attribute(field, "value") and self._is_empty(field)

    def _editable(self) -> set[int]:
        typed = {
            f for f in self._tagged("input", "textarea") if self._page.attribute(f, "type").lower() not in _NOT_TYPED
        }
        locked = self._with("readonly", *_FIELDS) | self._with("disabled", *_FIELDS)
        return (typed - locked) | self.inheriting("contenteditable", lambda value: value in ("true", "plaintext-only"))

    def _invalid(self) -> set[int]:
        fields = set(filter(self._is_blank, self._with("required", "input", "textarea")))
        above = set()
        for field in fields:
            while (field := self._page.parents[field]) >= 0 and field not in above:
                above.add(field)
        return fields | (above & self._tagged("form", "fieldset"))
