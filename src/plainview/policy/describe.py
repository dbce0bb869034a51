"""A held request, in words for the person who must answer."""

from dataclasses import dataclass

from plainview.policy.request import Request


@dataclass(frozen=True, slots=True)
class Description:
    """Secrets are masked. The rest is the page's own text, so it must be shown as text."""

    summary: str
    fields: tuple[tuple[str, str], ...] = ()


def describe(request: Request, kinds: frozenset[str]) -> Description:
    return Description(
        f"Send a {request.method} request to {request.origin} ({', '.join(sorted(kinds)) or 'ordinary'})"
    )
