"""Splitting a style sheet into rules. Selectors and declarations stay as text until a page needs them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from plainview.content.css import limits
from plainview.content.css.conditions import Truth, all_of, container_matches, is_supported, media_matches
from plainview.content.css.selectors import OWNER, parse_selectors
from plainview.content.css.syntax import (
    FLAT,
    FLAT_PRELUDE,
    NAME,
    SPACE,
    STRING,
    block_end,
    function,
    next_stop,
    prepare,
    split,
    unescape,
)

type Layer = tuple[str, ...]
type Frames = list[tuple[str, str]]  # each keyframe's offsets and declarations

# Starts the name of a layer that has none.
ANONYMOUS = "\0"


class Setting(NamedTuple):
    """What the blocks around a rule say about it."""

    selectors: str = ""  # of the enclosing style rule
    layer: Layer = ()
    certain: bool = True
    needs_container: bool = False
    scope_root: str = ""
    scope_limit: str = ""


@dataclass(slots=True)
class Rule:
    order: int
    selectors: str
    declarations: str
    setting: Setting


class Import(NamedTuple):
    url: str
    layer: Layer
    certain: bool


class Registration(NamedTuple):
    inherits: bool
    initial: str | None


@dataclass(slots=True)
class Sheet:
    # Each selector, with the classes and ids that it needs, is filed under the last of them, or else under "".
    rules: defaultdict[str, list[tuple[str, list[str], Rule]]] = field(default_factory=lambda: defaultdict(list))
    selector_count: int = 0
    written_out: int = 0  # characters that undoing its nesting added
    # Imports, and layers as they are first named: their order decides the order of layers.
    outline: list[Import | Layer] = field(default_factory=list)
    keyframes: dict[str, Frames] = field(default_factory=dict)
    registered: dict[str, Registration] = field(default_factory=dict)


_FLAT_RULE = re.compile(rf"[ \t\n]*+(?![@<-])({FLAT_PRELUDE})\{{({FLAT})\}}")
_OPENING = re.compile(rf"[ \t\n]*+(?:(@{FLAT_PRELUDE})\{{|\}})")
_GAP = re.compile(r"(?:[ \t\n]++|<!--|-->)*+")
_AT_RULE = re.compile(rf"@({NAME})?(.*)", re.DOTALL)
_IMPORT = re.compile(rf"(?:url\(\s*+({STRING}|[^)]*+)\s*+\)|({STRING}))(.*)", re.DOTALL | re.IGNORECASE)
_LAYER = re.compile(r"layer(?:\(([^)]*)\)|\b)", re.IGNORECASE)
_KEY = re.compile(r"[.#][^ \t\n.#:>+~]+")
_ESCAPED_KEY = re.compile(rf"[.#]{NAME}")
_ARGUMENTS = re.compile(r"[(\[](?:.*[)\]]|.*)", re.DOTALL)
_SCOPE = re.compile(r":scope\b", re.IGNORECASE)


def parse_sheet(css: str) -> Sheet:
    parser = _Parser(prepare(css))
    parser.read_block(0, Setting(), 0)
    return parser.sheet


class _Parser:
    def __init__(self, text: str) -> None:
        self.sheet = Sheet()
        self._text = text
        self._imports_allowed = True

    def read_block(self, position: int, setting: Setting, depth: int) -> int:
        """Read up to the brace that closes the block, and return the position after it."""
        limits.check_nesting(depth)
        text, nested = self._text, bool(setting.selectors or setting.scope_root)
        declarations: list[str] = []
        while True:
            if not nested:
                position = self._read_plain_rules(position, setting)
                match = _OPENING.match(text, position)
                if match and match[1]:
                    position = self._read_rule(match[1], match.end() - 1, setting, depth + 1)
                    continue
                if match and depth:
                    return match.end()
            if gap := _GAP.match(text, position):
                position = gap.end()
            is_at_rule = text.startswith("@", position)
            stops = (
                ";}"
                if nested and text.startswith("--", position)
                else "{" + ";" * (nested or is_at_rule) + "}" * (depth > 0)
            )
            stop = next_stop(text, position, stops)
            prelude, mark = text[position:stop], text[stop : stop + 1]
            if nested and mark != "{" and not is_at_rule:
                declarations.append(prelude)
            if declarations and mark != ";":
                self._add(setting.selectors or f":where({setting.scope_root})", ";".join(declarations), setting)
                declarations = []
            if mark == "{":
                position = self._read_rule(prelude, stop, setting, depth + 1)
                continue
            if is_at_rule:
                self._read_statement(prelude, setting)
            position = stop + 1
            if mark != ";":
                return position

    def _read_plain_rules(self, position: int, setting: Setting) -> int:
        """Those with no block inside them, which is nearly all. Returns the position after them."""
        text, find, add = self._text, _FLAT_RULE.match, self._add
        while match := find(text, position):
            add(match[1], match[2], setting)
            position = match.end()
        return position

    def _read_rule(self, prelude: str, opening: int, setting: Setting, depth: int) -> int:
        inner: Setting | None
        if prelude.startswith("@"):
            name, condition = _at_rule(prelude)
            inner = self._enter(name, condition, setting)
            if not inner:
                end = block_end(self._text, opening)
                self._define(name, condition, self._text[opening + 1 : end])
                return end + 1
        elif selectors := self._absolute(prelude, setting):
            inner = setting._replace(selectors=selectors)
        else:
            return block_end(self._text, opening) + 1
        self._imports_allowed = False
        return self.read_block(opening + 1, inner, depth)

    def _enter(self, name: str, condition: str, setting: Setting) -> Setting | None:
        """The setting inside a grouping rule, or None if it is not one or does not apply."""
        truth: Truth
        match name:
            case "layer":
                layer = setting.layer + self._layer(condition)
                self.sheet.outline.append(layer)
                return setting._replace(layer=layer)
            case "scope":
                return self._scope(condition, setting)
            case "media":
                truth = media_matches(condition)
            case "supports":
                truth = is_supported(condition)
            case "container":
                truth = container_matches(condition)
                setting = setting._replace(needs_container="style(" not in condition.lower())
            case _:
                return None
        self._imports_allowed = False
        return setting if truth else None if truth is False else setting._replace(certain=False)

    def _scope(self, condition: str, setting: Setting) -> Setting | None:
        parts = split(" ".join(condition.split()), " ")
        root = function(parts.pop(0))[1] if parts and parts[0].startswith("(") else OWNER
        if not (root := self._absolute(root, setting)):
            return None
        inner = setting._replace(selectors="", scope_root=root)
        limit = self._absolute(function(parts[-1])[1], inner) if parts else ""
        return inner._replace(scope_limit=",".join(filter(None, (setting.scope_limit, limit))))

    def _absolute(self, selectors: str, setting: Setting) -> str:
        """Write a nested selector list out in full."""
        if setting.selectors:
            parent = f":is({setting.selectors})"
        elif setting.scope_root:
            parent = f":where({setting.scope_root})"
            selectors = _SCOPE.sub("&:is(*,:root)", selectors)  # Matches the same, and weighs as a pseudo-class.
        else:
            return selectors.strip(SPACE)
        parts = [part if "&" in part and part[0] not in ">+~" else f"& {part}" for part in split(selectors, ",")]
        size = sum(len(part) + part.count("&") * len(parent) for part in parts)
        if size > limits.MAX_SELECTOR_CHARACTERS:
            raise limits.too_large(limits.MAX_SELECTOR_CHARACTERS, "characters in a selector list")
        self._count(size)
        return "" if "& " in parts else ",".join(parts).replace("&", parent)

    def _count(self, characters: int) -> None:
        self.sheet.written_out += characters
        if self.sheet.written_out > limits.MAX_SHEET_CHARACTERS:
            raise limits.too_large(limits.MAX_SHEET_CHARACTERS, "characters")

    def _layer(self, name: str) -> Layer:
        name = name.strip(SPACE)
        layer = tuple(unescape(name).split(".")) if name else (f"{ANONYMOUS}{len(self.sheet.outline)}",)
        limits.check_nesting(len(layer))
        return layer

    def _define(self, name: str, label: str, body: str) -> None:
        if name in ("keyframes", "-webkit-keyframes"):
            frames = [frame.partition("{") for frame in body.split("}")]
            self.sheet.keyframes[unescape(label).strip("\"'").lower()] = [
                (at, block) for at, _, block in frames if block
            ]
        elif name == "property":
            pairs = (declaration.partition(":") for declaration in split(body, ";"))
            fields = {key.strip().lower(): value.strip() for key, _, value in pairs}
            if "syntax" in fields and "inherits" in fields:
                inherits = fields["inherits"].lower() == "true"
                self.sheet.registered[unescape(label)] = Registration(inherits, fields.get("initial-value"))

    def _read_statement(self, prelude: str, setting: Setting) -> None:
        name, rest = _at_rule(prelude)
        if name == "layer":
            self.sheet.outline += [setting.layer + self._layer(layer) for layer in split(rest, ",") if layer]
        elif name == "import" and self._imports_allowed and (match := _IMPORT.match(rest)):
            self._import(unescape((match[1] or match[2] or "").strip(SPACE).strip("\"'")), match[3].strip(SPACE))

    def _import(self, url: str, conditions: str) -> None:
        layer: Layer = ()
        supported: Truth = True
        if named := _LAYER.match(conditions):
            layer, conditions = self._layer(named[1] or ""), conditions[named.end() :].strip(SPACE)
        if conditions.lower().startswith("supports("):
            end = block_end(conditions, len("supports")) + 1
            supported, conditions = is_supported(conditions[len("supports") : end]), conditions[end:]
        truth = all_of([supported, media_matches(conditions)])
        if truth is not False:
            self.sheet.outline.append(Import(url, layer, certain=bool(truth)))

    def _add(self, selectors: str, declarations: str, setting: Setting) -> None:
        sheet = self.sheet
        if self._imports_allowed and parse_selectors(split(selectors, ",")[0]):
            self._imports_allowed = False
        if setting.selectors or setting.scope_root:
            self._count(len(selectors))
        rule = Rule(sheet.selector_count, selectors, declarations, setting)
        is_plain = "(" not in selectors and "[" not in selectors and "\\" not in selectors
        parts = split(selectors, ",") if "," in selectors else (selectors.rstrip(SPACE),)
        for selector in parts[: limits.MAX_SELECTORS]:
            needs = _KEY.findall(selector.lower()) if is_plain else _needs(selector)
            sheet.rules[needs[-1] if needs else ""].append((selector, needs, rule))
        sheet.selector_count += len(parts)
        if sheet.selector_count > limits.MAX_SELECTORS:
            raise limits.too_large(limits.MAX_SELECTORS, "selectors")


def _needs(selector: str) -> list[str]:
    bare = _ARGUMENTS.sub(" ", selector)
    if "\\" in bare:
        return [unescape(name).lower() for name in _ESCAPED_KEY.findall(bare)]
    return _KEY.findall(bare.lower())


def _at_rule(prelude: str) -> tuple[str, str]:
    match = _AT_RULE.match(prelude)
    return (unescape(match[1] or "").lower(), match[2].strip(SPACE)) if match else ("", "")
