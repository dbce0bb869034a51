"""Sites: the unit that owns a secret."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from plainview.policy.origins import is_address, origin_of

if TYPE_CHECKING:
    from tldextract import TLDExtract


@lru_cache(maxsize=4096)
def site_of(host: str) -> str:
    """The registrable domain of a canonical host, by the public suffix list. An address is its own site."""
    if is_address(host) or "." not in host:
        return host
    # As in a browser, a last label that the list does not know counts as a suffix.
    suffix = _suffix_list().extract_str(host).suffix
    return ".".join(host.split(".")[-suffix.count(".") - 2 :])


def has_public_suffix(host: str) -> bool:
    return "." in host and not host.endswith(".arpa") and bool(_suffix_list().extract_str(host).suffix)


def site_of_url(url: str) -> str | None:
    origin = origin_of(url)
    return site_of(origin.host) if origin else None


@cache
def _suffix_list() -> "TLDExtract":
    from tldextract import TLDExtract  # Slow to import, and most commands never ask.

    # The copy in the package: nothing is fetched or written.
    return TLDExtract(cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True)
