"""Everything that reaches past mitmproxy's hooks. It imports late, as `speed.startup` has to run before mitmproxy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plainview.proxy.mitm.connection_limits import Peers


def install(peers: "Peers", *, stock: bool = False) -> None:
    """Patch mitmproxy, on its event loop. `stock` is for a mitmdump, which has other people's addons too.

    Raises PlainviewError, and changes nothing, if a name that the patches replace or read is gone.
    """
    from plainview.proxy.mitm import patches

    wanted = list(patches.listed(peers, stock=stock))
    patches.verify(wanted)
    for owner, name, replacement in wanted:
        setattr(owner, name, replacement)
