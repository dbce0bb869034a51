"""What makes an action sensitive. The built-in signs are in kinds.toml, and a policy adds to them in the same form."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Annotated

from pydantic import AfterValidator

from plainview.policy.config.fields import OneOrMany, Section, Words
from plainview.policy.config.path_rules import Rules
from plainview.policy.parse.body import MAX_NAME, Field
from plainview.policy.urls.paths import decoded_path, possible_segments
from plainview.secrets.cards import find_cards
from plainview.secrets.names import classes_of
from plainview.secrets.phrases import Phrases, checked_phrase, words_of

PhraseList = Annotated[tuple[Annotated[str, AfterValidator(checked_phrase)], ...], OneOrMany]

_PARTS = re.compile(r"[.\[\]]+|[-_]\d+[-_]")
_UNSET = frozenset({"", "0", "false", "off", "no", "null", "none", "[]"})
_MAIL_ADDRESS = re.compile(r"[^\s@]@[\w-]{1,63}\.\w")
# Fields whose value says what to do. "<>" holds an XML element's name, and "[0]" a Socket.IO event's.
_OPERATION = re.compile(
    r"(?:^|[._\[-])(?:action\d?|act|op|operation(?:_?name)?|cmd|command|method|do|intent|commit|submit)\]?(?:\[\d*\])?$"
    r"|^(?:\[\d+\]\.)?(?:type|event|mode|target|route|r)$|^<>$|^\[0\]$|^$",
    re.IGNORECASE,
)
# A button that has its operation in its name, as `action-publish` and `do[send]` have. "Cancel" only leaves a form.
_BUTTON = re.compile(r"(?:action|do|op|cmd|submit|btn|button)[-_\[](?!cancel\]?$)([a-z_-]{1,40})\]?", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?:(?:^|[\W_])(?:id|pk|ID)|Id)s?\]?(?:\[\d*\])?$")
# Parameters that only choose how a page is shown.
_VIEW = re.compile(r"lang|locale|hl|page|tab|sort|order|view|ref|source|next|return\w*|redirect\w*|utm_\w+|v|_")
# A number, or a longer word with a digit in it. A version is neither.
_ID = re.compile(r"\d+|(?=[\w-]*\d)(?![a-z]+(?:-[a-z]+){2})[\w-]{6,}|[^@]+@[^@]+")
# A few words, as a script is named. More are a title, and another ending makes it a file.
_COMMAND = re.compile(r"_?[^\W_]{1,60}(?:[-_ :][^\W_]{1,30})?(?:\.(?:php\d?|aspx?|ashx|jsp|do|action|cgi|pl|json))?")
_MAX_OPERATION = 200
# A longer run of separate words is a title, as in /wiki/How_to_delete_a_file, and only its start can be a verb.
_MAX_VERB_WORDS = 4


class Together(Section):
    """Signs that count only side by side: one phrase from each list that is given."""

    words: PhraseList = ()
    """Phrases in the path or the operation's name."""
    fields: PhraseList = ()
    """Phrases in the name of a field that is set."""
    other_fields: PhraseList = ()
    """The same, for a second field."""


class Kind(Section):
    """Signs of one sensitive kind, built-in or new; any one is enough. See [phrases](#phrases)."""

    summary: str = ""
    """What such an action does, in a few words."""
    methods: Words = ()
    """HTTP methods."""
    words: PhraseList = ()
    """Phrases in the path or the operation: a field such as `action`, a button such as `do[send]`, or a mutation."""
    fields: PhraseList = ()
    """Phrases in the name of a field that is set, so not empty, `0`, `false`, `off`, `no` or `null`."""
    buttons: PhraseList = ()
    """Phrases in the name of an empty field that is not nested, which is how a button with no value is sent."""
    addresses: PhraseList = ()
    """Phrases in the name of a field that holds a mail address."""
    together: tuple[Together, ...] = ()
    """Signs that count only side by side."""
    verbs: PhraseList = ()
    """Phrases that make a [signed-in GET](actions.md#signed-in-gets) an action."""
    labels: PhraseList = ()
    """Phrases in the text of a button, for the gate. Words such as "yes", "the" and "your" are skipped."""
    questions: PhraseList = ()
    """Phrases in a dialog whose button only says "OK" or "Confirm", for the gate."""
    urls: Rules = ()
    """[Path rules](#path-rules) for requests that are of this kind, even when they are GETs."""


@cache
def built_in_kinds() -> dict[str, Kind]:
    tables = tomllib.loads(files(__package__).joinpath("kinds.toml").read_text("utf-8"))
    return {name: Kind.model_validate(table) for name, table in tables.items()}


# A kind, and every list that must have a hit for it; then the list that had one.
type _Group = tuple[str, int, tuple[str, ...]]
type _Sign = tuple[_Group, str]

_PASSWORD_NAMES = frozenset({"password", "one_time_code", "about_password"})
_PASSWORD: _Sign = (("password", 0, ("fields",)), "fields")


class KindFinder:
    def __init__(self, extra: Mapping[str, Kind]) -> None:
        kinds = [*built_in_kinds().items(), *extra.items()]
        signs = list(_signs(kinds))

        def filed(*keys: str) -> Phrases[_Sign]:
            return Phrases((phrase, sign) for phrase, sign in signs if sign[1] in keys)

        self._words, self._fields = filed("words"), filed("fields", "other_fields")
        self._buttons, self._addresses = filed("buttons"), filed("addresses")
        self._verbs = Phrases((phrase, name) for name, kind in kinds for phrase in kind.verbs)
        self.labels = Phrases((phrase, name) for name, kind in kinds for phrase in kind.labels)
        self.questions = Phrases((phrase, name) for name, kind in kinds for phrase in kind.questions)
        self._methods = [(method.upper(), name) for name, kind in kinds for method in kind.methods]
        self._name_signs = lru_cache(maxsize=4096)(self._read_name)

    def find(
        self, methods: set[str], paths: Sequence[str], fields: Iterable[Field] = (), operations: Iterable[str] = ()
    ) -> set[str]:
        kinds = {name for method, name in self._methods if method in methods}
        signs: set[_Sign] = set()
        operations = set(operations)
        for name, value in fields:
            when_set, when_empty, when_address, is_operation = self._name_signs(name[-MAX_NAME:])
            if not value:
                signs |= when_empty
            elif when_set and value.lower() not in _UNSET:
                signs |= when_set
            if when_address and _MAIL_ADDRESS.search(value):
                signs |= when_address
            if is_operation and (name or len(value) < _MAX_OPERATION):
                operations.add(value.strip()[:_MAX_OPERATION])
            if (button := _BUTTON.fullmatch(name)) and _is_pressed(name, value):
                operations.add(button[1])
            if len(value) >= 14 and any(find_cards(value)) and not _IDENTIFIER.search(name):
                kinds.add("payment")
        readings = {tuple(operation.split("/")) for operation in operations}
        for path in paths:  # The first keeps its case, which parts words.
            readings |= {tuple(decoded_path(path).split("/")), *possible_segments(path)}
        for segments in readings:
            signs |= self._words.find([[word for segment in segments if segment for word in _verb_words(segment)]])
        return kinds | {group[0] for group, _ in signs if all((group, key) in signs for key in group[2])}

    def find_in_link(self, path: str, fields: Sequence[Field]) -> set[str]:
        """The acts that an address names together with something to act on, which "/docs/delete" does not."""
        segments = [part for part in decoded_path(path).split("/") if part]
        given = [(name, value) for name, value in fields if value.lower() not in _UNSET and not _VIEW.fullmatch(name)]
        if not (given or any(map(_ID.fullmatch, segments))):
            return set()
        names = [part for part in segments if not _ID.fullmatch(part)][-2:]
        names += [part for name, value in given if _OPERATION.search(name) for part in value.split("/")]
        readings = [words_of(name) for name in names if _COMMAND.fullmatch(name)]
        # As in ?delete=7 and ?forward_to=ann, and not in ?cancel_url=/cart.
        flags = ([word for word in words_of(name) if word not in ("id", "ids", "to")] for name, _ in given)
        readings += [words for words in flags if len(words) == 1]
        across = self._verbs.find([[word for words in readings[:2] for word in words]])
        return across.union(*(self._verbs.find([words]) for words in readings))

    def _read_name(self, name: str) -> tuple[set[_Sign], set[_Sign], set[_Sign], bool]:
        parts = [words for part in _PARTS.split(name) if (words := words_of(part))]
        buttons = self._buttons.find(parts) if len(parts) == 1 else set()
        fields = self._fields.find(parts) | (set() if _PASSWORD_NAMES.isdisjoint(classes_of(name)) else {_PASSWORD})
        return fields, buttons, self._addresses.find(parts), bool(_OPERATION.search(name))


def _signs(kinds: list[tuple[str, Kind]]) -> Iterator[tuple[str, _Sign]]:
    for name, kind in kinds:
        for key in ("words", "fields", "buttons", "addresses"):
            yield from ((phrase, ((name, 0, (key,)), key)) for phrase in getattr(kind, key))
    combinations = ((name, together) for name, kind in kinds for together in kind.together)
    for number, (name, together) in enumerate(combinations, 1):
        keys = tuple(key for key, phrases in together if phrases)
        yield from ((phrase, ((name, number, keys), key)) for key, phrases in together for phrase in phrases)


def _is_pressed(name: str, value: str) -> bool:
    """A button's value is 1 or repeats its name, where a field with such a name holds data."""
    return value == "1" or (0 < len(value) < _MAX_OPERATION and set(words_of(name)) >= set(words_of(value) or [value]))


def _verb_words(segment: str) -> list[str]:
    """A segment with no word, such as an id, still takes up a place, so /orders/7 does not end in "orders"."""
    words = words_of(segment) or ["#"]
    is_title = sum(map(segment.count, "-_ ")) >= _MAX_VERB_WORDS
    return [*words[:2], "#"] if is_title else words
