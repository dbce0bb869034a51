"""Finds mail addresses, account numbers and URLs, and gives all spellings of one value the same key.

A page is searched generously, since a key there matters only if the agent then sends that very value.
"""

import hashlib
import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from plainview.caching import cache_short
from plainview.policy.origins import Origin, origin_of
from plainview.secrets.personal_data import MAILBOX

# A key starts with its class. A NUMBER is a long one that nothing on its page called an account.
MAIL, ACCOUNT, NUMBER, URL = "manu"

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([/_.@-])|[nrt])")
_PERCENT = re.compile(r"%[0-9a-fA-F]{2}(?:%[0-9a-fA-F]{2})*")
_UNSEEN = re.compile("[\xad\u200b-\u200f\u2060-\u2064\ufeff]")
# Scripts that put no space around a Latin word, and typographic punctuation.
_NOT_IN_ADDRESS = re.compile("[\x80-\xbf\u0e00-\U0010ffff]")
_AT = re.compile(r"@[\w-]{1,63}+\.[\w.-]{1,255}")
# Each by itself is found many times faster than all in one pattern.
_AT_SIGNS = (_AT, *map(re.compile, ("%40", "&#0*64", "&#[xX]0*40", "&commat;", r"\\u0040")))
# How much of the markup around an @ can be an address, with its characters written as entities.
_AROUND = 200
_WIDE_OR_STYLED = re.compile("[\xa0\u2000-\u200a\u202f\uff01-\uff5e\U0001d400-\U0001d7ff]+")
_SPELLED_OUT = re.compile(r" ?[\[({] ?(at|dot) ?[\])}] ?| (at|dot|@) ", re.IGNORECASE)
_SPELLING_SIGNS = ("[at]", "(at)", "{at}", "[ at ]", " @ ", " dot ", "[dot]", "(dot)")
_URL_TAIL = r"[^\s\"'<>\\`\u2010-\u201f\u3000-\u303f]{0,2000}"
_ABSOLUTE = re.compile(rf"://({_URL_TAIL})")
_BARE = re.compile(rf"(?<![\w.@/-])((?:[\w-]{{1,63}}+\.){{1,8}}[^\W\d_]{{2,24}}+(?![\w@-]){_URL_TAIL})")
_WHOLE_URL = re.compile(r"(?:https?|wss?)://|(?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,24}/", re.IGNORECASE)
_IBAN = re.compile(
    r"\d\d(?<=[A-Za-z]{2}\d\d)(?<![A-Za-z0-9].{4})"
    r"(?:[A-Za-z0-9]{11,30}|(?:[ -][A-Za-z0-9]{4}){2,7}(?:[ -][A-Za-z0-9]{1,3})?)(?![A-Za-z0-9])",
    re.ASCII,
)
_MIN_IBAN = 15
_WALLETS = (re.compile(r"0x[0-9a-fA-F]{40}\b"), re.compile(r"bc1[a-z0-9]{25,87}\b"))
_DIGITS = re.compile(r"\d(?<![\w.,/-]\d)(?!\d{3}-\d\d-\d\d\b)(?:[ -]?\d){5,33}(?![\w/]|[.,:]\d)", re.ASCII)
_ACCOUNT_WORDS = re.compile(
    r"acc(?:oun)?t|a/c\b|iban|routing|sort.?code|bank|payee|beneficiar|konto|compte|cuenta|\bcont[ao]\b|rekening"
    r"|сч[её]т|口座|[账帐帳][户戶号號]|계좌"
)
_PAYING_WORDS = re.compile(r"\b(?:pay|wire|transfer|deposit|remit|refund)")
_CONTEXT = 60
_MIN_ACCOUNT_DIGITS = 6
_MIN_NUMBER_DIGITS = 8


class Value(NamedTuple):
    """What a field holds. A page may have shown it under any of `keys`, of which the first is the most exact."""

    field: str
    text: str
    keys: tuple[str, ...]
    # Of a URL.
    origin: Origin | None = None


def keys_in_page(text: str, source: str = "", links: Iterable[str] = ()) -> list[str]:
    """`text` is what a person would see, `source` the markup that it came from, and `links` are absolute."""
    text = _plain(text)
    mails = [*_mails(text), *_mails(_plain(" ".join(_around_at_signs(source)))), *_mails(_respelled(text))]
    keys = [_key(MAIL, mail) for mail in dict.fromkeys(mails)]
    keys += [_key(ACCOUNT, code) for codes in _codes(text) for code in codes]
    for start, numbers in _numbers(text):
        before = text[max(start - _CONTEXT, 0) : start].lower()
        is_account = _ACCOUNT_WORDS.search(before)
        kind = ACCOUNT if is_account or _PAYING_WORDS.search(before) else NUMBER
        keys += [_key(kind, number) for number in numbers if is_account or len(number) >= _MIN_NUMBER_DIGITS]
    dotted = " ".join(word for word in dict.fromkeys(text.split()) if "." in word[:-1] or "://" in word)
    for place in {*_ABSOLUTE.findall(dotted), *_BARE.findall(dotted)}:
        keys += _url_keys(place)  # An order to fill in the query names the same URL.
    written = _ABSOLUTE.findall(source.replace("\\/", "/").replace("\\u0026", "&"))
    places = set(_ABSOLUTE.findall(_plain(" ".join({*links, *(f"://{place}" for place in written)}))))
    keys += [key for place in places for key in _url_keys(place, exact=True)]
    return list(dict.fromkeys(keys))


def values_in(fields: Iterable[tuple[str, str]]) -> tuple[Value, ...]:
    """Each mail address and account number in these fields, and each field that is a URL."""
    values: list[Value] = []
    for name, sent in fields:
        text = _plain(sent.strip())
        # Recipients may be the keys of a JSON object, whose names follow those of its parents.
        names = [" ".join(name.split(".", depth)) for depth in range(min(name.count("."), 4))] if "@" in name else []
        values += [Value(name, mail, (_key(MAIL, mail),)) for mail in _mails(" ".join([text, *names]))]
        if _WHOLE_URL.match(text) and len(sent.split(maxsplit=1)) == 1:
            url = sent.strip() if "://" in text[:8] else f"https://{sent.strip()}"
            values += (
                [Value(name, sent.strip(), keys, origin_of(url))] if (keys := keys_of_url(url, exact=False)) else []
            )
            continue
        values += [Value(name, codes[0], tuple(_key(ACCOUNT, code) for code in codes)) for codes in _codes(text)]
        for _, numbers in _numbers(text):
            kinds = (ACCOUNT, NUMBER) if _ACCOUNT_WORDS.search(name.lower()) else (ACCOUNT,)
            values.append(Value(name, numbers[0], tuple(_key(kind, number) for number in numbers for kind in kinds)))
    return tuple(dict.fromkeys(values))


def keys_of_url(url: str, *, exact: bool = True) -> tuple[str, ...]:
    return tuple(key for place in _ABSOLUTE.findall(_plain(url))[:1] for key in _url_keys(place, exact=exact))


def _key(kind: str, value: str) -> str:
    return kind + hashlib.blake2b(value.encode(errors="replace"), digest_size=8).hexdigest()


def _plain(text: str) -> str:
    """With the escapes of HTML, JSON, Markdown and URLs undone."""
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else match[2] or " ", html.unescape(text))
    text = _PERCENT.sub(lambda match: unquote(match[0]), text)
    if text.isascii():
        return text
    return _WIDE_OR_STYLED.sub(lambda match: unicodedata.normalize("NFKC", match[0]), _UNSEEN.sub("", text))


def _around_at_signs(source: str) -> Iterator[str]:
    """Undoing the escapes of all of a page's markup would take longer than the rest of the search."""
    for sign in _AT_SIGNS:
        start = end = 0
        for found in sign.finditer(source):
            if found.start() - _AROUND > end:
                yield source[start:end]
                start = found.start() - _AROUND
            end = found.end() + _AROUND
        yield source[start:end]


def _respelled(text: str) -> str:
    """The lines that spell an address out, as `name [at] host [dot] test` does, with its signs put back."""
    lowered = text.lower()
    if not any(sign in lowered for sign in _SPELLING_SIGNS):
        return ""
    lines = "\n".join(line for line in lowered.split("\n") if any(sign in line for sign in _SPELLING_SIGNS))
    # An "at" of the sentence itself may stand before the address, as in "write to us at name at host dot test".
    signed = _SPELLED_OUT.sub(lambda match: "." if "dot" in match[0] else "@", lines)
    return re.sub(r"@(?=[\w.+-]{1,128}+@)", " ", signed)


def _mails(text: str) -> Iterator[str]:
    """Without a +tag, which reaches the same mailbox. Only the surroundings of each @ are searched."""
    done = 0
    for at in _AT.finditer(text):
        around = _NOT_IN_ADDRESS.sub(" ", text[max(at.start() - 128, done) : at.end()]).casefold()
        done = at.start() + 1
        if found := MAILBOX.search(around.encode(errors="replace")):
            mailbox, _, domain = found[0].decode().partition("@")
            yield f"{mailbox.lstrip('._-+').partition('+')[0]}@{domain}"


def _prefixes(written: str, shortest: int) -> list[str]:
    """A number in groups may run on into the next word, so it may end after any group. The longest comes first."""
    return [code for code in accumulate(re.split("[ -]", written)) if len(code) >= shortest][::-1]


def _codes(text: str) -> Iterator[list[str]]:
    """IBANs and the addresses of wallets, which their form gives away."""
    for match in _IBAN.finditer(text):
        written = text[match.start() - 2 : match.end()]
        codes = _prefixes(written.upper(), _MIN_IBAN)
        if codes := codes if written[:2].isupper() else [*filter(_has_iban_checksum, codes)]:
            yield codes
    for pattern in _WALLETS:
        yield from ([wallet.lower()] for wallet in pattern.findall(text))


def _has_iban_checksum(code: str) -> bool:
    return int("".join(str(int(character, 36)) for character in code[4:] + code[:4])) % 97 == 1


def _numbers(text: str) -> Iterator[tuple[int, list[str]]]:
    for match in _DIGITS.finditer(text):
        groups = [group for group in re.split("[ -]", match[0])[1:] if len(group) >= _MIN_ACCOUNT_DIGITS]
        yield match.start(), _prefixes(match[0], _MIN_ACCOUNT_DIGITS) + groups


@cache_short(1024, 300)
def _host(authority: str) -> str:
    origin = origin_of(f"https://{authority}")
    return origin.authority.removeprefix("www.") if origin else ""


def _url_keys(place: str, *, exact: bool = False) -> list[str]:
    """`place` is a URL without its scheme. Unless `exact`, one with a path also has a key that leaves out the query."""
    address, _, query = place.partition("#")[0].rstrip(".,;:!?)]}*_").partition("?")
    authority, _, path = address.partition("/")
    if not (host := _host(authority)):
        return []
    page = f"{host}/{path}".rstrip("/")
    if not query:
        return [_key(URL, page)]
    return [_key(URL, f"{page}?{query}")] + ([] if exact or not path else [_key(URL, page)])
