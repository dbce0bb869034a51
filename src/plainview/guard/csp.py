"""Admits the guard under a page's Content-Security-Policy, and nothing else that the policy forbids."""

import re
from urllib.parse import urlsplit

from plainview.guard.script import SCAN_PATH, SCRIPT_PATH, integrity

HEADERS = ("content-security-policy", "content-security-policy-report-only")

_WORD = re.compile(r"[^\t\n\f\r ]+")
# Any of these makes a browser ignore 'unsafe-inline'.
_OVERRIDES_INLINE = re.compile(r"'(?:(?:nonce|sha-?(?:256|384|512))-[\w+/-]+={0,2}|strict-dynamic)'", re.I | re.A)
_HOST_SOURCE = re.compile(r"[a-z0-9.-]+(?::\d+)?", re.I | re.A)


def admit(header: str, page_url: str) -> str:
    """The value of a policy header, which may list several policies, with the guard and its scan path allowed."""
    return ",".join(_admit_scan(_admit_script(policy, page_url), page_url) for policy in header.split(","))


def admit_in_meta(policy: str, page_url: str) -> str:
    """The same for a <meta> policy, which takes effect only after the guard has started."""
    return ",".join(_admit_scan(part, page_url) for part in policy.split(","))


def upgrades_requests(header: str) -> bool:
    """Whether the policy sends a page's plain HTTP requests to HTTPS, which is another origin."""
    return any(_sources(policy, "upgrade-insecure-requests") is not None for policy in header.split(","))


def _admit_script(policy: str, page_url: str) -> str:
    sources = _sources(policy, "script-src-elem", "script-src", "default-src")
    if sources is None:
        return policy
    # A hash would switch 'unsafe-inline' off, and 'strict-dynamic' would switch an address off.
    added = _address(page_url, SCRIPT_PATH) if _allows_inline(sources) else f"'{integrity()}'"
    return _with_directive(policy, "script-src-elem", sources, added)


def _admit_scan(policy: str, page_url: str) -> str:
    sources = _sources(policy, "connect-src", "default-src")
    return policy if sources is None else _with_directive(policy, "connect-src", sources, _address(page_url, SCAN_PATH))


def _address(page_url: str, path: str) -> str:
    url = urlsplit(page_url)
    # A policy can't name an IPv6 address or a host with an underscore. The path never leaves the proxy on any host.
    host = url.netloc if _HOST_SOURCE.fullmatch(url.netloc) else "*:*"
    return f"{url.scheme}://{host}{path}"


def _allows_inline(sources: list[str]) -> bool:
    return "'unsafe-inline'" in map(str.lower, sources) and not any(map(_OVERRIDES_INLINE.fullmatch, sources))


def _sources(policy: str, *fallbacks: str) -> list[str] | None:
    """The sources of the first of these directives that the policy has. Of two with one name, the first counts."""
    directives = [words for directive in policy.split(";") if (words := _WORD.findall(directive))]
    return next((words[1:] for name in fallbacks for words in directives if words[0].lower() == name), None)


def _with_directive(policy: str, name: str, sources: list[str], added: str) -> str:
    """The narrowest directive is set, so that those it falls back on go on governing everything else."""
    others = [part.strip() for part in policy.split(";") if _WORD.findall(part.lower())[:1] not in ([], [name])]
    allowed = [source for source in sources if source.lower() != "'none'"]
    return "; ".join([*others, " ".join([name, *allowed, added])])
