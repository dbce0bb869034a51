"""plainview inside a stock `mitmdump -s`. The scripts in addons/ each make one StockAddon."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

from mitmproxy import connection, ctx
from mitmproxy.addonmanager import Loader
from mitmproxy.exceptions import OptionsError

from plainview.audit.live import configure_logging
from plainview.errors import PlainviewError
from plainview.policy import Policy, load_policy
from plainview.policy.addresses import classify_address
from plainview.proxy.chain import REQUEST_CONTROLS, STAGES
from plainview.proxy.options import FORBIDDEN, REQUIRED
from plainview.proxy.pipeline import Pipeline
from plainview.proxy.runtime import Runtime
from plainview.state import named_state_dir, prepare_state_dir

type Feature = Literal["strip", "flag", "block"]


class StockAddon:
    """Scripts that are loaded together share one pipeline, which the first of them runs."""

    _loaded: ClassVar[list["StockAddon"]] = []

    def __init__(self, *features: Feature) -> None:
        self.name = "-".join(("plainview", *features))
        self.features = features
        self.addons: list[Pipeline] = []

    def load(self, loader: Loader) -> None:
        loader.add_option("plainview_policy", str, "", "A plainview policy file.")
        loader.add_option("plainview_allow", Sequence[str], [], "An origin to allow, besides those in the policy.")
        loader.add_option("plainview_state_dir", str, str(named_state_dir()), "Holds plainview's audit log.")
        ctx.options.update(**REQUIRED)
        self._loaded.append(self)

    def configure(self, updated: set[str]) -> None:
        options = ctx.options
        unsafe = [name for name in FORBIDDEN if name in options and getattr(options, name) != options.default(name)]
        unsafe += [name for name, value in REQUIRED.items() if getattr(options, name) != value]
        unsafe += ["mode"] if any(not mode.startswith("regular") for mode in options.mode) else []
        if unsafe:
            raise OptionsError(f"plainview can't keep its promises with these options changed: {', '.join(unsafe)}")
        try:
            self._policy()
        except PlainviewError as error:
            raise OptionsError(str(error)) from None

    def running(self) -> None:
        if self is not self._loaded[0] or self.addons:
            return
        configure_logging()
        state_dir = prepare_state_dir(Path(ctx.options.plainview_state_dir))
        own_ports = {address[1] for address in ctx.master.addons.get("proxyserver").listen_addrs()}
        runtime = Runtime(self._policy(), state_dir, own_ports)
        runtime.workers.start()
        stages = [stage for stage in STAGES if self._has("block") or stage not in REQUEST_CONTROLS]
        self.addons = [Pipeline(runtime, [stage(runtime) for stage in stages])]

    def client_connected(self, client: connection.Client) -> None:
        client.error = "plainview could not start"  # Stays if the next line raises.
        self.running()
        # mitmdump listens everywhere by default, and is already listening when a script loads.
        stranger = not ctx.options.listen_host and classify_address(client.peername[0]) != "loopback"
        client.error = "plainview serves other machines only with --listen-host" if stranger else None

    def done(self) -> None:
        self._loaded.remove(self)
        for pipeline in self.addons:
            pipeline.runtime.close()

    def _has(self, feature: Feature) -> bool:
        return any(feature in addon.features for addon in self._loaded)

    def _policy(self) -> Policy:
        file = ctx.options.plainview_policy
        policy = load_policy(Path(file) if file else None, ctx.options.plainview_allow)
        content = policy.content
        switches = {"withhold": content.withhold and self._has("strip"), "detect": content.detect and self._has("flag")}
        return policy.model_copy(update={"content": content.model_copy(update=switches)})
