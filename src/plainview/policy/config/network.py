"""The `[network]` table."""

from ipaddress import ip_network
from typing import Annotated

from pydantic import AfterValidator

from plainview.policy.config.fields import OneOrMany, Section


def _checked_range(text: str) -> str:
    network = ip_network(text.strip(), strict=False)
    if not network.is_private or network.is_loopback or network.is_link_local:
        raise ValueError(f"{network} is not a range of private addresses")
    return str(network)


class Network(Section):
    """The network that the proxy is on."""

    fake_ip_ranges: Annotated[tuple[Annotated[str, AfterValidator(_checked_range)], ...], OneOrMany] = ()
    """Ranges such as `198.18.0.0/15`, from which a VPN or proxy client answers every name. A name that resolves there
    counts as public if its suffix is. plainview can't see where it really leads."""
