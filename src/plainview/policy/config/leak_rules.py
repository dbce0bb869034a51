"""The `secrets` and `open_web` tables of a policy."""

from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator

from plainview.policy.config.fields import OneOrMany, Patterns, Section
from plainview.policy.origins import Origin
from plainview.policy.urls.patterns import OriginList, OriginPattern
from plainview.policy.urls.sites import site_of


def _checked_site(text: str) -> str:
    if not OriginPattern.parse(text).host:
        raise ValueError(f"{text!r} names no site")
    return text


class Secrets(Section):
    """Exceptions to the rule that a secret stays with its site."""

    share: dict[Annotated[str, AfterValidator(_checked_site)], Patterns] = {}  # noqa: RUF012
    """For a site, the other origins that its cookies, tokens and passwords may go to."""
    accept_keys: Patterns = ()
    """Origins that may be sent keys of a well-known format which they did not issue, such as a model gateway."""
    public_cookies: Annotated[tuple[str, ...], OneOrMany] = ()
    """Names of further cookies that are no secret and do not make a task private. `*` stands for any characters."""

    @cached_property
    def key_takers(self) -> OriginList:
        return OriginList(self.accept_keys)

    @cached_property
    def _shared(self) -> dict[str, OriginList]:
        patterns: dict[str, list[str]] = {}
        for name, origins in self.share.items():
            patterns.setdefault(site_of(OriginPattern.parse(name).host), []).extend(origins)
        return {site: OriginList(origins) for site, origins in patterns.items()}

    def shares(self, site: str, origin: Origin) -> bool:
        return site in self._shared and self._shared[site].match(origin) is not None


class OpenWeb(Section):
    """What may go to an origin that only `*` allows. See [the open web](open-web.md)."""

    follow_links: bool = False
    """Let a private or tainted task follow links, open front pages and take steps there, unasked. This leaks: a
    hostile page can offer a link for each letter, and have a fooled agent spell out what it knows."""
    compose: bool = False
    """Let the agent write any address and type on any page, until its task is private or tainted. This is for a crawler
    that knows nothing, since a page can have it send its prompt anywhere."""
    browser_only: bool = False
    """Under `plainview run` or the gateway, say that the agent has a browser and no shell. Its first request, and what
    its pages ask for by themselves, then pass as they do elsewhere."""
