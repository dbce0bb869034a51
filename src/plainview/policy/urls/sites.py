"""Sites: the unit that owns a secret."""

import contextlib
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

from plainview.policy.origins import is_address, origin_of


@lru_cache(maxsize=4096)
def site_of(host: str) -> str:
    """The registrable domain of a canonical host, by the public suffix list. An address is its own site."""
    if is_address(host) or "." not in host:
        return host
    return _under_suffix(host, private=True)


def registrable_domain(host: str) -> str | None:
    """The name that somebody had to register. Anyone can have any name under a suffix such as github.io for nothing."""
    return None if is_address(host) or "." not in host else _under_suffix(host, private=False)


def _under_suffix(host: str, *, private: bool) -> str:
    # As in a browser, a last label that the list does not know counts as a suffix.
    return ".".join(host.split(".")[-_suffix(host, private=private).count(".") - 2 :])


def has_public_suffix(host: str) -> bool:
    return "." in host and not host.endswith(".arpa") and bool(_suffix(host, private=True))


def site_of_url(url: str) -> str | None:
    origin = origin_of(url)
    return site_of(origin.host) if origin else None


def _suffix(host: str, *, private: bool) -> str:
    name = ".".join(map(_in_unicode, host.split("."))) if "xn--" in host else host
    return _suffix_list(private).publicsuffix(name) or ""


def _in_unicode(label: str) -> str:
    with contextlib.suppress(UnicodeError):
        if label.startswith("xn--") and not (decoded := label[4:].encode().decode("punycode")).isascii():
            return label if "." in decoded else decoded
    return label


@cache
def _suffix_list(private: bool) -> PublicSuffixList:
    # Putting the whole list into Punycode would take twice as long as reading it.
    return PublicSuffixList(accept_unknown=False, accept_encoded_idn=False, only_icann=not private)
