r"""Find known values in bytes: plain, percent-encoded, escaped for JSON or HTML, hex, or base64 at any alignment."""

import base64
import binascii
import bisect
import html
import itertools
import json
import re
import string
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import quote_from_bytes, unquote_to_bytes

# Anything shorter turns up in ordinary text by chance.
MIN_VALUE_BYTES = 6
MAX_DECODING_DEPTH = 6

# A text is read as 4-byte integers at every even offset, so each form is indexed at two neighbouring offsets.
_GRAM = 4
# For so few values, with so much text to each, looking for each form in turn is quicker than the index.
_FEW_VALUES = 12
_BYTES_PER_VALUE = 160
# Host names lose their case, forms turn spaces into plus signs, and base64 has two alphabets.
_FOLD = bytes.maketrans(string.ascii_uppercase.encode() + b" -_", string.ascii_lowercase.encode() + b"++/")
_STANDARD_ALPHABET = bytes.maketrans(b"-_", b"+/")
_ESCAPE = re.compile(
    rb"""%([0-9A-Fa-f]{2})|\\([/"'\\])|\\(?:u00|x)([0-7][0-9A-Fa-f])"""
    rb"|&(amp|lt|gt|quot|apos|#0{0,3}(?:1[01]\d|[3-9]\d|12[0-6])|#[xX]0{0,3}[2-7][0-9A-Fa-f]);"
    rb"|\n(?<=[A-Za-z0-9+/]{4}\n)|\r\n(?<=[A-Za-z0-9+/]{4}\r\n)"
    rb"|\\n(?<=[A-Za-z0-9+/]{4}\\n)|\\r\\n(?<=[A-Za-z0-9+/]{4}\\r\\n)"
)


@dataclass(frozen=True, slots=True)
class Occurrence:
    """`data[start:end]` spells `value`."""

    start: int
    end: int
    value: str


def readings(data: bytes) -> Iterator[tuple[bytes, Callable[[int], int]]]:
    """`data`, then `data` with each further layer of escapes undone, each with a map of its offsets onto `data`."""
    locate: Callable[[int], int] = int
    yield data, locate
    for _ in range(MAX_DECODING_DEPTH):
        if not (b"%" in data or b"\\" in data or b"\n" in data or (b"&" in data and b";" in data)):
            return
        decoded = _ESCAPE.sub(_unescape, data)
        if len(decoded) == len(data):
            return
        data, locate = decoded, _Offsets(data, locate)
        yield data, locate


def decoded_runs(text: bytes, shortest_base64: int, shortest_hex: int) -> bytes:
    """What each stretch that could be base64 or hex decodes to, from every starting point."""
    pieces = []
    hex_run = re.compile(rb"[0-9A-Fa-f]{%d,}" % shortest_hex)
    for run in dict.fromkeys(re.findall(rb"[A-Za-z0-9+/_-]{%d,}" % shortest_base64, text)):
        standard = run.translate(_STANDARD_ALPHABET)
        for lead in range(4):
            whole = standard[lead : -1 if (len(run) - lead) % 4 == 1 else None]
            pieces.append(binascii.a2b_base64(whole + b"=" * (-len(whole) % 4)))
        for digits in hex_run.findall(run) if len(run) >= shortest_hex else ():
            pieces += [binascii.a2b_hex(digits[lead : len(digits) - (len(digits) - lead) % 2]) for lead in (0, 1)]
    return b"\0".join(pieces)


def _unescape(match: re.Match[bytes]) -> bytes:
    if match[4]:
        return html.unescape(match[0].decode()).encode()
    digits = match[1] or match[3]
    return bytes([int(digits, 16)]) if digits else match[2] or b""


class _Offsets:
    """Maps offsets back through one layer of escapes. Few texts have a hit, so the table is built on first use."""

    def __init__(self, escaped: bytes, outer: Callable[[int], int]) -> None:
        self._escaped = escaped
        self._outer = outer
        self._ends: list[int] = []
        self._shifts = [0]

    def __call__(self, offset: int) -> int:
        if not self._ends:
            for match in _ESCAPE.finditer(self._escaped):
                self._shifts.append(self._shifts[-1] + len(match[0]) - len(_unescape(match)))
                self._ends.append(match.end() - self._shifts[-1])
        return self._outer(offset + self._shifts[bisect.bisect_right(self._ends, offset)])


def base64_cores(value: bytes) -> Iterator[bytes]:
    """For each of the three alignments, the characters that do not depend on the bytes around `value`."""
    for lead, skipped in enumerate((0, 2, 3)):
        yield base64.b64encode(bytes(lead) + value)[skipped : (lead + len(value)) * 4 // 3]


def _forms(value: str) -> set[bytes]:
    plain = value.encode(errors="replace")
    forms = {json.dumps(value)[1:-1].encode()}
    for spelling in {plain, unquote_to_bytes(plain), quote_from_bytes(plain, safe="").encode()}:
        forms.update((spelling, spelling.hex().encode(), *base64_cores(spelling)))
    return {form.translate(_FOLD) for form in forms if len(form) >= MIN_VALUE_BYTES}


def _grams(form: bytes) -> Iterator[tuple[int, int]]:
    """Taken from the middle, since tokens of one issuer share their beginning, and often their end."""
    first = (len(form) - MIN_VALUE_BYTES) * 3 // 4
    for offset in (first, first + 1):
        yield int.from_bytes(form[offset : offset + _GRAM], sys.byteorder), offset


class KnownValues:
    """A set of strings to look for, in any letter case. A search costs about the same however many there are.

    It has no bound of its own. One thread may change it while others search.
    """

    def __init__(self) -> None:
        self._values: dict[str, tuple[bytes, ...]] = {}  # with their forms
        self._index: dict[int, tuple[tuple[bytes, int, str], ...]] = {}

    def __len__(self) -> int:
        return len(self._values)

    def __contains__(self, value: str) -> bool:
        return value in self._values

    def add(self, value: str) -> None:
        """A value shorter than MIN_VALUE_BYTES is ignored."""
        if value in self._values or len(value.encode(errors="replace")) < MIN_VALUE_BYTES:
            return
        self._values[value] = forms = tuple(_forms(value))
        for form in forms:
            for gram, offset in _grams(form):
                self._index[gram] = (*self._index.get(gram, ()), (form, offset, value))

    def discard(self, value: str) -> None:
        if value not in self._values:
            return
        for gram in {gram for form in self._values.pop(value) for gram, _ in _grams(form)}:
            if others := tuple(candidate for candidate in self._index[gram] if candidate[2] != value):
                self._index[gram] = others
            else:
                del self._index[gram]

    def find(self, data: bytes) -> Iterator[Occurrence]:
        """Every place where `data` spells a known value, in no set order. Places may overlap or repeat."""
        if not self._values or len(data) < MIN_VALUE_BYTES:
            return
        are_few = len(self._values) <= min(_FEW_VALUES, 1 + len(data) // _BYTES_PER_VALUE)
        search = self._search_each if are_few else self._search_all
        for reading, locate in readings(data):
            for start, form, value in search(reading.translate(_FOLD)):
                yield Occurrence(locate(start), locate(start + len(form)), value)

    def _search_all(self, text: bytes) -> Iterator[tuple[int, bytes, str]]:
        index = self._index
        for lead in (0, 2):
            grams = memoryview(text[lead : len(text) - (len(text) - lead) % _GRAM]).cast("I")
            for number in itertools.compress(itertools.count(), map(index.get, grams)):
                for form, offset, value in index.get(grams[number], ()):
                    start = lead + number * _GRAM - offset
                    if start >= 0 and text.startswith(form, start):
                        yield start, form, value

    def _search_each(self, text: bytes) -> Iterator[tuple[int, bytes, str]]:
        for value, forms in self._values.copy().items():
            for form in forms:
                start = -1
                while (start := text.find(form, start + 1)) >= 0:
                    yield start, form, value
