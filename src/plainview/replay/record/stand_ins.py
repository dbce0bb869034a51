"""Replaces secrets with stand-ins of the same shape, so that the policy treats a recording as it did the traffic."""

import base64
import contextlib
import hashlib
import re
import secrets
import string
from collections.abc import Iterable
from urllib.parse import quote

from plainview.policy.leaks.memory import needle_of
from plainview.secrets.encodings import MIN_VALUE_BYTES, KnownValues, Occurrence
from plainview.secrets.key_formats import JWT, format_of

# A character keeps its class, so that hex stays hex and a key still has its format.
_CLASSES = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase[6:], string.ascii_uppercase[6:])
_CLASS_OF = {character: members for members in _CLASSES for character in members}
_RUN = re.compile(r"[^\W_]+|[^\0-\x7f]+")
_PEM_LINE = re.compile(r"(-----[A-Z +]+-----)")
_ESCAPE_OR_CHARACTER = re.compile(rb"%(?:25)*[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|&#?\w{2,6};|([A-Za-z0-9])")
_BASE64 = re.compile(rb"[A-Za-z0-9+/_-]*")
_AS_NAME = re.compile(rb'=|"\s*:|"\r\n\r\n')
_WORD = re.compile(r"[A-Za-z]+")


class StandIns:
    """The same secret always gets the same stand-in. The key is never stored, so nobody can test a guess."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)
        self._known = KnownValues()
        self._of: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._of)

    def add(self, values: Iterable[str]) -> None:
        """Those that are too short to search for are left out: see `replace_fields`."""
        for value in sorted(values, key=len, reverse=True):
            if value not in self._of and len(value.encode(errors="replace")) >= MIN_VALUE_BYTES:
                stand_in, needle = self._stand_in(value), needle_of(value)
                start = value.rfind(needle)
                for secret, replacement in ((value, stand_in), (needle, stand_in[start : start + len(needle)])):
                    self._of.setdefault(secret, replacement)
                    self._known.add(secret)

    def replace(self, data: bytes) -> bytes:
        """Each stand-in is spelled as its secret was: plain, escaped, in hex or in base64."""
        parts, done = [], 0
        for found in sorted(self._known.find(data), key=lambda found: (found.start, -found.end)):
            # The password "password" must not take the name of its field with it.
            is_name = _WORD.fullmatch(found.value) and _AS_NAME.match(data, found.end)
            if found.start >= done and not is_name:
                start, end, spelled = _respell(data, found, self._of[found.value], done)
                parts += [data[done:start], spelled]
                done = end
        return b"".join([*parts, data[done:]]) if parts else data

    def replace_fields(self, data: bytes, values: Iterable[str]) -> bytes:
        """Values of any length, where each is the whole of a field in a query, a form or JSON."""
        for value in filter(None, values):
            stand_in = self._scramble(value)
            for plain, replacement in {value: stand_in, quote(value, safe=""): quote(stand_in, safe="")}.items():
                field = rb"(?<=[=\":\n ])" + re.escape(plain.encode(errors="replace")) + rb'(?=[&",}\r\n]|\Z)'
                data = re.sub(field, replacement.encode().replace(b"\\", b"\\\\"), data)
        return data

    def _stand_in(self, value: str) -> str:
        key_format = format_of(value)
        if key_format is JWT and not value.endswith("."):  # Its claims say where it may go, and it is void unsigned.
            claims, dot, signature = value.rpartition(".")
            return claims + dot + self._scramble(signature)
        if value.startswith("-----BEGIN"):
            return "".join(
                part if index % 2 else self._scramble(part) for index, part in enumerate(_PEM_LINE.split(value))
            )
        prefix = max(filter(value.startswith, key_format.prefixes), key=len) if key_format else ""
        return prefix + self._scramble(value[len(prefix) :])

    def _scramble(self, value: str) -> str:
        """Run by run, so that a secret inside another has the same stand-in there."""

        def scramble(run: re.Match[str]) -> str:
            noise = hashlib.shake_256(self._key + run[0].encode(errors="replace")).digest(len(run[0]))
            classes = (_CLASS_OF.get(character, string.ascii_lowercase) for character in run[0])
            return "".join(members[byte % len(members)] for members, byte in zip(classes, noise, strict=True))

        return _RUN.sub(scramble, value)


def _respell(data: bytes, found: Occurrence, stand_in: str, earliest: int) -> tuple[int, int, bytes]:
    secret, replacement, spelling = (
        found.value.encode(errors="replace"),
        stand_in.encode(),
        data[found.start : found.end],
    )
    if spelling == secret:
        return found.start, found.end, replacement
    if spelling.lower() == secret.hex().encode():
        return found.start, found.end, replacement.hex().encode()
    if _characters(spelling).lower() == _characters(secret).lower() and secret.isascii():
        new = iter(_characters(replacement))
        respelled = _ESCAPE_OR_CHARACTER.sub(lambda match: bytes([next(new, 48)]) if match[1] else match[0], spelling)
        return found.start, found.end, respelled
    in_base64 = _in_base64(data, found, secret, replacement, earliest)
    return in_base64 or (found.start, found.end, quote(stand_in, safe="").encode())


def _characters(spelling: bytes) -> bytes:
    return b"".join(_ESCAPE_OR_CHARACTER.findall(spelling))


def _in_base64(
    data: bytes, found: Occurrence, secret: bytes, replacement: bytes, earliest: int
) -> tuple[int, int, bytes] | None:
    """The digits at both ends also hold bits of the bytes around the secret, so whole groups are decoded."""
    for lead, skipped in enumerate((0, 2, 3)):
        start = found.start - skipped
        digits = _BASE64.match(data, start, start + -(-(lead + len(secret)) // 3) * 4)
        with contextlib.suppress(ValueError):
            if start >= earliest and digits and secret in (plain := base64.urlsafe_b64decode(digits[0] + b"==")):
                alphabet = b"-_" if b"-" in digits[0] or b"_" in digits[0] else None
                return start, digits.end(), base64.b64encode(plain.replace(secret, replacement), alphabet).rstrip(b"=")
    return None
