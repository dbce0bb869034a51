"""Payment card numbers."""

import re
from collections.abc import Iterator

# An issuer's prefix and a card's length. In a URL, a plus sign stands for a space.
CARD_NUMBER = (
    r"(?=4|5[1-5]|2[2-7]|3[04-8]|6[0245])(?:\d{14,16}|\d{4}([ +-])\d{4}\1\d{4}\1\d{4}|\d{4}([ +-])\d{6}\2\d{4,5})"
)
_CARD = re.compile(rf"(?<![\w./-]){CARD_NUMBER}(?!\w|[.-]\d)", re.ASCII)
_DIGITS = bytes.maketrans(b"0123456789", bytes(range(10)))
_DOUBLED = bytes.maketrans(b"0123456789", bytes((0, 2, 4, 6, 8, 1, 3, 5, 7, 9)))


def passes_luhn(number: bytes) -> bool:
    digits = number.translate(None, b" +-")
    return (sum(digits[-1::-2].translate(_DIGITS)) + sum(digits[-2::-2].translate(_DOUBLED))) % 10 == 0


def find_cards(text: str) -> Iterator[re.Match[str]]:
    """Numbers with an issuer's prefix and a right check digit."""
    return (match for match in _CARD.finditer(text) if passes_luhn(match[0].encode()))
