"""The policy's `[notify]` table."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, model_validator

from plainview.policy.config.fields import Section
from plainview.policy.origins import origin_of


def checked_webhook(url: str) -> str:
    """The message does not quote the URL, which is often a secret."""
    url = url.strip()
    if not url.lower().startswith(("http://", "https://")) or not origin_of(url) or urlsplit(url).username:
        raise ValueError("should be an http or https URL with no user name in it")
    return url


class Notify(Section):
    """How a person hears that a request is held. No notification can answer for them."""

    desktop: bool = False
    """Show a desktop notification, with `notify-send` or on macOS `osascript`."""
    webhook: Annotated[str, AfterValidator(checked_webhook)] | None = None
    """A URL to which each held request is posted as JSON, in a form that chat services accept."""
    webhook_from_env: str | None = None
    """The environment variable that holds that URL, where the URL is itself a secret."""
    secret_from_env: str | None = None
    """The environment variable that holds a key with which each post is signed."""

    @model_validator(mode="after")
    def _one_webhook(self) -> Self:
        if self.webhook and self.webhook_from_env:
            raise ValueError("give webhook or webhook_from_env, not both")
        if self.secret_from_env and not (self.webhook or self.webhook_from_env):
            raise ValueError("secret_from_env signs a webhook, and none is set")
        return self
