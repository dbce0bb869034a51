"""Mail addresses, phone numbers and card numbers, told apart from the many numbers that URLs hold."""

import re
from collections.abc import Iterator

from plainview.secrets.cards import CARD_NUMBER, passes_luhn

# The domain stays: it tells where data was headed. "logo@2x.png" and "/@user@host" are not addresses.
MAILBOX = re.compile(
    rb"(?<![\w.+@\x80-\xff-])([\w.+\x80-\xff-]{1,128}+)@(?:[A-Za-z0-9\x80-\xff-]{1,63}+\.){1,8}"
    rb"(?!(?:png|jpe?g|gif|webp|avif|svg|m?js|css|json|html?)\b)[A-Za-z]{2,24}(?![\w-]|\.\w)"
)
_END = rb"(?![\w/]|[.:-]\w)"
_PHONE = re.compile(
    rb"(\+[1-9](?:[ .()-]{0,2}\d){7,14}"
    rb"|(?:1[ -])?(?:\([2-9]\d\d\)[ +]?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}"
    rb"|\(?0[1-9]\d{0,3}\)? \d(?: ?\d){6,8})" + _END
)
_NAMED_PHONE = re.compile(rb"(?:tel(?<![a-z]tel)|phone|mobile)(?:_?number)?[:=] ?(\+?\d(?:[ +.()-]?\d){6,14})\b")
_CARD = re.compile(rb"(?<![Ii][Dd]=)" + CARD_NUMBER.encode() + _END)
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
# Where a number may start. Trying the patterns only there is several times quicker than searching with them.
_NUMBER = re.compile(rb"[+(\d](?<![\w./+#-].)(?=(?:[ +.()-]{0,2}\d){8})")


def find_personal_data(text: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Start, end and the mask to put there."""
    if b"@" in text:
        yield from ((*match.span(1), b"[mail]") for match in MAILBOX.finditer(text))
    if b"0000000" not in text.translate(_DIGITS_AS_ZERO, b" +.()-"):
        return
    for number in _NUMBER.finditer(text):
        if (card := _CARD.match(text, number.start())) and passes_luhn(card[0]):
            yield *card.span(), b"[card]"
        elif phone := _PHONE.match(text, number.start()):
            yield *phone.span(), b"[phone]"
    for phone in _NAMED_PHONE.finditer(text.lower()):
        yield *phone.span(1), b"[phone]"
