"""plainview inside a stock `mitmdump -s`. The scripts in addons/ each make one StockAddon."""

import logging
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
from plainview.proxy import mitm
from plainview.proxy.chain import REQUEST_CONTROLS, STAGES
from plainview.proxy.mitm.options import FORBIDDEN, REQUIRED
from plainview.proxy.pipeline import Pipeline
from plainview.proxy.runtime import Runtime
from plainview.system.state_dir import named_state_dir, policy_to_load, prepare_state_dir

type Feature = Literal["strip", "flag", "block"]


class StockAddon:
    """Scripts that are loaded together share one pipeline, which the first of them runs."""

    _loaded: ClassVar[list["StockAddon"]] = []

    def __init__(self, *features: Feature) -> None:
        self.name = "-".join(("plainview", *features))
        self.features = features
        self.addons: list[Pipeline] = []
        self._is_loading = True

    def load(self, loader: Loader) -> None:
        loader.add_option("plainview_policy", str, "", "A plainview policy file.")
        loader.add_option("plainview_allow", Sequence[str], [], "An origin to allow, besides those in the policy.")
        loader.add_option("plainview_state_dir", str, str(named_state_dir()), "Holds plainview's audit log.")
        ctx.options.update(**REQUIRED)
        self._loaded.append(self)

    def configure(self, updated: set[str]) -> None:
        """While a script loads, an exception gets a traceback, and a logged error stops mitmdump without one."""
        is_loading, self._is_loading = self._is_loading, False
        try:
            self._check()
        except PlainviewError as error:
            if not is_loading:
                raise OptionsError(str(error)) from None
            if self is self._loaded[0]:
                logging.getLogger(__name__).error("plainview: %s", error)

    def running(self) -> None:
        if self is not self._loaded[0] or self.addons:
            return
        self._check()
        configure_logging()
        state_dir = prepare_state_dir(Path(ctx.options.plainview_state_dir))
        own_ports = {address[1] for address in ctx.master.addons.get("proxyserver").listen_addrs()}
        runtime = Runtime(self._policy(state_dir), state_dir, own_ports, policy_file=ctx.options.plainview_policy)
        runtime.workers.start()
        stages = [stage for stage in STAGES if self._has("block") or stage not in REQUEST_CONTROLS]
        pipeline = Pipeline(runtime, [stage(runtime) for stage in stages])
        pipeline.keeps_messages = bool(ctx.options.save_stream_file or ctx.options.hardump)
        mitm.install(pipeline.peers, stock=True)
        self.addons = [pipeline]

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

    def _check(self) -> None:
        """Raises PlainviewError."""
        options = ctx.options
        if mode := next((mode for mode in options.mode if not mode.lower().startswith("regular")), None):
            kind = mode.partition(":")[0]  # The rest may hold a password.
            raise PlainviewError(f"--mode {kind} is not supported; use the regular mode, or `plainview proxy`")
        unsafe = [name for name in FORBIDDEN if name in options and getattr(options, name) != options.default(name)]
        unsafe += [name for name, value in REQUIRED.items() if getattr(options, name) != value]
        if unsafe:
            raise PlainviewError(f"these options would take traffic around the checks: {', '.join(unsafe)}")
        self._policy(Path(options.plainview_state_dir))

    def _has(self, feature: Feature) -> bool:
        return any(feature in addon.features for addon in self._loaded)

    def _policy(self, state_dir: Path) -> Policy:
        policy = load_policy(policy_to_load(ctx.options.plainview_policy, state_dir), ctx.options.plainview_allow)
        content = policy.content
        off = {key: False for key, has in (("withhold", self._has("strip")), ("detect", self._has("flag"))) if not has}
        origins = tuple(entry.model_copy(update=off) for entry in content.origins)
        return policy.model_copy(update={"content": content.model_copy(update={**off, "origins": origins})})
