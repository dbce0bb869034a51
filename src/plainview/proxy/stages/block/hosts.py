"""Refuses a request whose names disagree, which would reach another site behind an allowed one."""

from plainview.policy.decision import refusal
from plainview.policy.origins import split_authority
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.stage import Stage


class HostAgreement(Stage):
    async def request_head(self, exchange: Exchange) -> None:
        sent, origin = exchange.flow.request, exchange.request.origin
        claims = [*sent.headers.get_all("host"), sent.data.authority and sent.authority, exchange.flow.client_conn.sni]
        try:
            named = [split_authority(claim) for claim in claims if claim]
        except ValueError:
            named = [("", None)]
        if any(host != origin.host or port not in (None, origin.port) for host, port in named):
            reason = f"The connection is for {origin}, but its TLS name or Host header names another host."
            raise RefusedError(refusal("host-mismatch", reason, "No policy allows this; correct the client."))
