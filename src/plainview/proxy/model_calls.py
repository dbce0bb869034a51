"""Lets the agent's calls to its own model through unchanged, past every stage that does not ask to see them."""

from plainview.policy.model_calls import decide_model_call, find_remote_use, model_for
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.stage import Stage
from plainview.proxy.task_state import refresh_task


class ModelCalls(Stage):
    sees_model_calls = True

    async def request_head(self, exchange: Exchange) -> None:
        if model := model_for(exchange.policy, exchange.request):
            decision = decide_model_call(exchange.policy, exchange.task, exchange.request, model, "")
            if not decision.allowed:
                raise RefusedError(decision)
            exchange.model = model

    async def request(self, exchange: Exchange) -> None:
        model, request = exchange.model, exchange.request
        if not model:
            return
        remote_use = "" if model.remote_tools else await self.runtime.workers.run(find_remote_use, request)
        await refresh_task(self.runtime, exchange)
        exchange.decision = decide_model_call(exchange.policy, exchange.task, request, model, remote_use)
        if not exchange.decision.allowed:
            raise RefusedError(exchange.decision)
        for name in request.headers:
            if name.startswith(("plainview-", "proxy-")):
                exchange.flow.request.headers.pop(name, None)

    async def response_head(self, exchange: Exchange) -> None:
        if exchange.model:
            headers = exchange.response.headers
            for name in [name for name in headers if name.lower().startswith("plainview-")]:
                del headers[name]
