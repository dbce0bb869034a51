"""Admits the guard under a page's Content-Security-Policy, and nothing else that the policy forbids."""

import re
from urllib.parse import urlsplit

from plainview.content.decode.csp import Sources, directives, sources_for
from plainview.content.strip.guard.script import SCAN_PATH, SCRIPT_PATH, integrity

HEADERS = ("content-security-policy", "content-security-policy-report-only")
# Sent as report-only, to a group that does not exist. js/documents/types.js says why.
ASK_DEFAULT_POLICY = "require-trusted-types-for 'script'; report-to plainview"

# What a sandbox kept from running. Frames are among it, since they would inherit the leave to run scripts.
_NO_SCRIPTS = "script-src 'none'; frame-src 'none'; object-src 'none'"
_HOST_SOURCE = re.compile(r"[a-z0-9.-]+(?::\d+)?", re.I | re.A)


def admit(header: str, page_url: str, *, enforces_types: bool = False) -> str:
    """The value of a policy header, which may list several policies, with the guard and its scan path allowed."""
    policies = (_admit_types(policy, makes_default=not enforces_types) for policy in header.split(","))
    return ",".join(_admit_scan(_admit_script(policy, page_url), page_url) for policy in policies)


def without_script_sandbox(header: str) -> str:
    """A sandbox stops the guard along with the page's scripts. This stops them by a policy, which can admit it."""
    policies = []
    for policy in header.split(","):
        sources = sources_for(policy, "sandbox")
        if sources is None or "allow-scripts" in sources.keywords:
            policies.append(policy)
        else:
            policies += [_with_directive(policy, "sandbox", sources, "allow-scripts"), _NO_SCRIPTS]
    return ",".join(policies)


def admit_in_meta(policy: str, page_url: str) -> str:
    """The same for a <meta> policy, which takes effect only after the guard has started."""
    return ",".join(_admit_scan(part, page_url) for part in policy.split(","))


def upgrades_requests(header: str) -> bool:
    """Whether the policy sends a page's plain HTTP requests to HTTPS, which is another origin."""
    return any(sources_for(policy, "upgrade-insecure-requests") is not None for policy in header.split(","))


def requires_types(header: str) -> bool:
    found = (sources_for(policy, "require-trusted-types-for") for policy in header.split(","))
    return any(sources and "'script'" in sources.keywords for sources in found)


def _admit_types(policy: str, *, makes_default: bool) -> str:
    """A page that enforces Trusted Types keeps the say over its default policy."""
    sources = sources_for(policy, "trusted-types")
    names = "plainview default" if makes_default else "plainview"
    return policy if sources is None else _with_directive(policy, "trusted-types", sources, names)


def _admit_script(policy: str, page_url: str) -> str:
    sources = sources_for(policy, "script-src-elem", "script-src", "default-src")
    if sources is None:
        return policy
    # A hash would switch 'unsafe-inline' off, and 'strict-dynamic' would switch an address off.
    allows_inline = sources.any_inline and "'strict-dynamic'" not in sources.keywords
    added = _address(page_url, SCRIPT_PATH) if allows_inline else f"'{integrity()}'"
    return _with_directive(policy, "script-src-elem", sources, added)


def _admit_scan(policy: str, page_url: str) -> str:
    sources = sources_for(policy, "connect-src", "default-src")
    return policy if sources is None else _with_directive(policy, "connect-src", sources, _address(page_url, SCAN_PATH))


def _address(page_url: str, path: str) -> str:
    url = urlsplit(page_url)
    # A policy can't name an IPv6 address or a host with an underscore. The path never leaves the proxy on any host.
    host = url.netloc if _HOST_SOURCE.fullmatch(url.netloc) else "*:*"
    return f"{url.scheme}://{host}{path}"


def _with_directive(policy: str, name: str, sources: Sources, added: str) -> str:
    """The narrowest directive is set, so that those it falls back on go on governing everything else."""
    others = [" ".join(words) for words in directives(policy) if words[0].lower() != name]
    allowed = [source for source in sources.words if source.lower() != "'none'"]
    return "; ".join([*others, " ".join([name, *allowed, added])])
