"""Which addresses an allowed name may lead to."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Literal

from plainview.policy.decision import Decision, refusal
from plainview.policy.origins import Origin, is_address
from plainview.policy.urls.patterns import Reach
from plainview.policy.urls.sites import has_public_suffix

type AddressKind = Literal["public", "private", "loopback", "special"]

# Cloud metadata services outside the link-local ranges.
_METADATA = frozenset(map(ip_address, ["100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254"]))
_CARRY_IPV4 = (IPv6Network("64:ff9b::/96"), IPv6Network("::ffff:0:0/96"), IPv6Network("::ffff:0:0:0/96"))
# Set aside for benchmarks, and what Clash, Surge and sing-box answer with in their fake-IP mode.
USUAL_FAKE_RANGE = "198.18.0.0/15"
# Names these refusals in the log.
RULE = "addresses"
_PERMITTED: dict[Reach, tuple[AddressKind, ...]] = {
    "public": ("public",),
    "subdomains": ("public", "private"),
    "host": ("public", "private", "loopback"),
}
_DESCRIPTIONS = {"private": "private", "loopback": "loopback", "special": "link-local, metadata or reserved"}


@lru_cache(maxsize=4096)
def classify_address(text: str) -> AddressKind:
    address = _unwrapped(ip_address(text))
    if address.is_loopback or address.is_unspecified:
        return "loopback"
    if address in _METADATA or address.is_link_local or address.is_multicast or address.is_reserved:
        return "special"
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return "public" if address.is_global and not site_local else "private"


def address_without_lookup(host: str) -> str | None:
    return host if is_address(host) else "127.0.0.1" if f".{host}".endswith(".localhost") else None


def refuse_address(origin: Origin, reach: Reach, address: str, fake_ranges: Iterable[str] = ()) -> Decision | None:
    """A refusal if the origin, allowed by a pattern of this reach, must not be dialled at this address.

    An address in `fake_ranges` only stands for the name, which something further on resolves.
    """
    kind = classify_address(address)
    may_be_fake = kind == "private" and not is_address(origin.host)
    if may_be_fake and any(ip_address(address) in ip_network(fake) for fake in fake_ranges):
        return refuse_unresolved(origin, reach)
    named_outright = reach == "host" and is_address(origin.host)
    local_name = reach == "subdomains" and kind == "loopback" and origin.host.endswith(".localhost")
    if named_outright or local_name or kind in _PERMITTED[reach]:
        return None
    reason = f"{origin} leads to a {_DESCRIPTIONS[kind]} address, which the pattern that allows it does not cover."
    if may_be_fake and ip_address(address) in ip_network(USUAL_FAKE_RANGE):
        remedy = "If a VPN or proxy client on this network answers every name with such an address, say so:"
        return refusal("not-allowed", reason, remedy, f'network.fake_ip_ranges = ["{USUAL_FAKE_RANGE}"]', RULE)
    if kind == "special":
        return refusal("not-allowed", reason, "Only a policy that lists the address itself can open it.", rule=RULE)
    return refusal("not-allowed", reason, "If it is yours, name it in the policy:", f'allow = ["{origin}"]', RULE)


def refuse_unresolved(origin: Origin, reach: Reach) -> Decision | None:
    """For a name that only an upstream proxy can resolve: `*` does not cover one that can't be public."""
    if reach != "public" or has_public_suffix(origin.host):
        return None
    reason = f"{origin} is not a public name, which the pattern that allows it does not cover."
    return refusal("not-allowed", reason, "If it is yours, name it in the policy:", f'allow = ["{origin}"]', RULE)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    if any(address in network for network in _CARRY_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address
