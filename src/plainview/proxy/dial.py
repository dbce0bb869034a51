"""Resolves a name once its request has passed every check, since a lookup carries data out, and pins the result."""

from plainview.policy.addresses import classify_address, refuse_address
from plainview.policy.decision import Decision, refusal
from plainview.policy.origins import is_address
from plainview.proxy.block_page import failure_page
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.listening import is_this_machine
from plainview.proxy.pins import resolve
from plainview.proxy.stage import Stage


class Dial(Stage):
    sees_model_calls = True

    async def request(self, exchange: Exchange) -> None:
        client, origin = exchange.flow.client_conn, exchange.request.origin
        try:
            addresses = self.runtime.pins.get(client, origin.host, origin.port) or (
                [origin.host] if is_address(origin.host) else await resolve(origin.host, origin.port)
            )
        except (OSError, UnicodeError):
            exchange.failure = f"The name {origin.host} has no address."
            exchange.answer(failure_page(exchange.request, exchange.failure))
            return
        for address in addresses:
            if decision := self._refuse(exchange, address):
                raise RefusedError(decision)
        self.runtime.pins.set(client, origin.host, origin.port, addresses)

    def _refuse(self, exchange: Exchange, address: str) -> Decision | None:
        origin = exchange.request.origin
        is_own_port = origin.port in self.runtime.own_ports
        if is_own_port and (classify_address(address) == "loopback" or is_this_machine(address)):
            return refusal("not-allowed", f"{origin} belongs to plainview itself.", "No policy allows this.")
        # Without the egress stage, as in addons/strip.py, the owner has asked for no limits.
        return refuse_address(origin, exchange.decision.reach, address) if exchange.decision else None
