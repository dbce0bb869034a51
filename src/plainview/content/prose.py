"""Tells hidden prose, which is withheld whatever it says, from hidden data, which scripts read."""

import re

from plainview.content.inspection import Inspection
from plainview.content.jsontext import split_json, string_value

# This many words make a sentence, however they are joined or split up.
SENTENCE_WORDS = 4

_LETTERS = re.compile(r"[^\W\d_]+")
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
_ADDRESS = re.compile(r"(?:https?://|/)[\w./:?&=#~-]*|[\w.+-]{1,40}@[\w.-]{1,40}", re.ASCII)
_HEX = re.compile(r"[0-9a-fA-F-]{8,}")
_TIME = re.compile(r"[\d-]+T[\d:.+-]+Z?")
_LONGEST_WORD = 16
_WORDS_IN_A_LIST = 8
_ENOUGH_WORDS = 9


def count_words(text: str) -> int:
    """Roughly how many words a reader would find, up to a few. Numbers, addresses and random tokens have none."""
    total = 0
    for token in text.split():
        total += _words_in_token(token)
        if total >= _ENOUGH_WORDS:
            break
    return total


def _words_in_token(token: str) -> int:
    if not token.isascii():
        # Some scripts write no spaces between words.
        return sum(1 + len(run) // (3 if run[0] >= "\u0e00" else _LONGEST_WORD) for run in _LETTERS.findall(token))
    if token.isalpha() and len(token) <= _LONGEST_WORD:
        return 1
    if _ADDRESS.fullmatch(token) or _HEX.fullmatch(token) or _TIME.fullmatch(token):
        return 0
    words = _WORD.findall(token)
    letters = sum(map(len, words))
    if letters < 0.7 * sum(map(str.isalnum, token)):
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
