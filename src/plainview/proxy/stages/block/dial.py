"""Resolves a name once its request has passed every check, since a lookup carries data out, and pins the result."""

from functools import cached_property

from plainview.policy.addresses import classify_address, refuse_address
from plainview.policy.decide import check_origin
from plainview.policy.decision import Decision, refusal
from plainview.policy.origins import is_address
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.mitm.pins import resolve
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.block.issuers import Issuers
from plainview.system.listening import is_this_machine
from plainview.system.other_proxy import ignored_proxy_advice


class Dial(Stage):
    dials = True

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._issuers = Issuers()

    @cached_property
    def _advice(self) -> str:
        return ignored_proxy_advice(self.runtime.own_ports)

    async def request(self, exchange: Exchange) -> None:
        client, origin = exchange.flow.client_conn, exchange.request.origin
        exchange.unreachable_advice = self._advice
        try:
            addresses = self.runtime.pins.get(client, origin.host, origin.port) or (
                [origin.host] if is_address(origin.host) else await resolve(origin.host, origin.port)
            )
        except (OSError, UnicodeError):
            exchange.fail(f"The name {origin.host} has no address. {self._advice}".strip())
            return
        for address in addresses:
            if decision := self._refuse(exchange, address):
                raise RefusedError(decision)
        self.runtime.pins.set(client, origin.host, origin.port, addresses)
        exchange.addresses = addresses

    async def issuer_missing(self, exchange: Exchange) -> None:
        await self._issuers.find(exchange)

    def _refuse(self, exchange: Exchange, address: str) -> Decision | None:
        origin = exchange.request.origin
        is_own_port = origin.port in self.runtime.own_ports
        if is_own_port and (classify_address(address) == "loopback" or is_this_machine(address)):
            return refusal("not-allowed", f"{origin} belongs to plainview itself.", "No policy allows this.")
        if not exchange.decision:  # Without the egress stage, as in addons/strip.py, the owner has asked for no limits.
            return None
        reaches, task = [exchange.decision.reach], exchange.task
        if task.policy and not exchange.model:  # Naming a host there opens no address that the gateway keeps shut.
            reaches.append(check_origin(task.amended(self.runtime.policy), task, exchange.request).reach)
        fake = exchange.policy.network.fake_ip_ranges
        return next(filter(None, (refuse_address(origin, reach, address, fake) for reach in reaches)), None)
