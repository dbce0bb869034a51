"""The endpoints of the agent's own model."""

import os
import re
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from plainview.policy.addresses import classify_address
from plainview.policy.config.fields import OneOrMany, Section
from plainview.policy.origins import Origin, is_address, split_url
from plainview.policy.request import Request
from plainview.policy.urls.paths import certain_segments

# Bedrock puts a model's version after a colon, and Vertex AI after an at sign. SDKs differ on escaping them.
_NAME = r"\w(?:[\w.@-]|%40|(?::|%3[Aa])\d){0,200}"


def _checked_url(url: str) -> str:
    target = split_url(url)[1]
    if "?" in target or not certain_segments(target):
        raise ValueError(f"{url!r} needs a plain path and no query, as in 'https://llm.example/v1/chat/completions'")
    return url.strip()


_Url = Annotated[str, AfterValidator(_checked_url)]


class Model(Section):
    """A model API that the agent's own code calls. See [model APIs](models.md)."""

    urls: Annotated[tuple[_Url, ...], OneOrMany, Field(min_length=1)]
    """The URLs of its inference endpoints. In a path, `*` stands for a name, such as the model's."""
    lookups: Annotated[tuple[_Url, ...], OneOrMany] = ()
    """The URLs that its SDK reads with GET, such as the list of models."""
    key_env: Annotated[tuple[str, ...], OneOrMany] | None = None
    """Variables in the proxy's environment that hold the only keys that calls may carry. Required unless the host is
    `localhost` or a private address; `[]` says that the service has no accounts."""
    remote_tools: bool = False
    """Let calls have the provider fetch URLs, search the web or reach MCP servers, none of which plainview sees."""

    @model_validator(mode="after")
    def _names_its_key(self) -> Self:
        for host in (origin.host for origin in self.origins):
            is_local = host == "localhost" or (is_address(host) and classify_address(host) != "public")
            if self.key_env is None and not is_local:
                raise ValueError(f"{host} needs key_env, the variable that holds your key, or [] if it takes none")
        return self

    @cached_property
    def _endpoints(self) -> list[tuple[str, Origin, re.Pattern[str]]]:
        return [
            (method, origin, re.compile(re.escape(path.removesuffix("/")).replace(r"\*", _NAME) + "/?", re.ASCII))
            for method, urls in (("POST", self.urls), ("GET", self.lookups))
            for origin, path in map(split_url, urls)
        ]

    @property
    def origins(self) -> set[Origin]:
        return {origin for _, origin, _ in self._endpoints}

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(filter(None, (os.environ.get(name, "").strip() for name in self.key_env or ())))

    def serves(self, request: Request) -> bool:
        return any(
            (method, origin) == (request.method, request.origin) and pattern.fullmatch(request.path)
            for method, origin, pattern in self._endpoints
        )
