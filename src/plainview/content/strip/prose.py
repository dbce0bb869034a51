"""Tells hidden prose, which is withheld whatever it says, from hidden data, which scripts read."""

import re
import string

from plainview.caching import cache_short
from plainview.content.flag.jsontext import split_json, string_value
from plainview.content.inspection import Inspection
from plainview.content.strip.thresholds import LABEL_LETTERS, LABEL_WORDS, SENTENCE_WORDS

__all__ = ["SENTENCE_WORDS", "count_words", "is_sentence", "is_short_name", "seal_json_prose", "seal_trimmed"]

_LETTERS = re.compile(r"[^\W\d_]+")
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
# An address, a hexadecimal number or a time.
_NO_WORD = re.compile(
    r"(?:https?://|/)[\w./:?&=#~-]*+|[\w.+-]{1,40}@[\w.-]{1,40}|[0-9a-fA-F-]{8,}+|[\d-]++T[\d:.+-]++Z?", re.ASCII
)
_NOT_ALPHANUMERIC = bytes(set(range(128)) - set((string.ascii_letters + string.digits).encode()))
_LONGEST_WORD = 16
_WORDS_IN_A_LIST = 8
_ENOUGH_WORDS = LABEL_WORDS + 1


def count_words(text: str) -> int:
    """Roughly how many words a reader would find, up to a few. Numbers, addresses and random tokens have none."""
    total = 0
    for token in text.split():
        total += 1 if token.isalpha() and token.isascii() and len(token) <= _LONGEST_WORD else _words_in_token(token)
        if total >= _ENOUGH_WORDS:
            break
    return total


def is_short_name(text: str) -> bool:
    return count_words(text) <= LABEL_WORDS and len(" ".join(text.split())) <= LABEL_LETTERS


@cache_short(4096, 200)
def is_sentence(text: str) -> bool:
    """Of a label or a value, which may be data."""
    if len(text) <= 2 * SENTENCE_WORDS or count_words(text) < SENTENCE_WORDS:
        return False
    return not (text.lstrip().startswith(("{", "[")) and split_json(text))


def _words_in_token(token: str) -> int:
    if not token.isascii():
        # Some scripts write no spaces between words.
        return sum(1 + len(run) // (3 if run[0] >= "\u0e00" else _LONGEST_WORD) for run in _LETTERS.findall(token))
    if _NO_WORD.fullmatch(token):
        return 0
    words = _WORD.findall(token)
    letters = sum(map(len, words))
    if letters < 0.7 * len(token.encode().translate(None, _NOT_ALPHANUMERIC)):
        return int(len(token) <= _LONGEST_WORD and _LETTERS.search(token) is not None)
    return len(words) + max(map(len, words), default=0) // _LONGEST_WORD * 2


def seal_json_prose(inspection: Inspection, text: str) -> str | None:
    """If `text` is a JSON object or array, the same with its prose sealed; else None."""
    parts = split_json(text) if text.lstrip().startswith(("{", "[")) else None
    if not parts:
        return None
    strings = range(1, len(parts), 2)
    words = {index: count_words(inspection.without_own_work(string_value(parts[index]))) for index in strings}
    listed = {at for at in strings if words[at] and parts[at - 1].strip() == "," and ":" not in parts[at + 1]}
    for index, count in words.items():
        if count >= SENTENCE_WORDS or (index in listed and len(listed) >= _WORDS_IN_A_LIST):
            parts[index] = inspection.sealer.seal(parts[index])
    return '"'.join(parts)


def seal_trimmed(inspection: Inspection, text: str, *, takes_room: bool = False) -> str:
    """Seal all but the space around the text, which parts it from its neighbours. What is sealed already stays."""
    core = text.strip(" \t\n\f\r")
    if not core or inspection.without_own_work(core).isspace():
        return text
    return text.replace(core, inspection.sealer.seal(core, takes_room=takes_room), 1)
