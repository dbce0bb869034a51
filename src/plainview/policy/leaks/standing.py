"""Where an origin and a task stand: whether the owner named the one, and how far the other is believed."""

from plainview.policy.config.schema import Policy
from plainview.policy.config.trust import Level
from plainview.policy.origins import Origin
from plainview.policy.task import Task
from plainview.policy.urls.patterns import OriginList


def has_open_web(policy: Policy, task: Task) -> bool:
    """Whether `*` stands anywhere in the task's grant."""
    lists = (policy.allowed_origins, policy.subresource_origins, task.allowed_origins)
    return any(origins.has_wildcard for origins in lists)


def is_named(policy: Policy, task: Task, origin: Origin, now: float) -> bool:
    """Whether the owner has spoken of visiting this origin, other than by `*` or to call it untrusted."""
    if policy.allowed_origins.names(origin) or task.allowed_origins.names(origin) or policy.trust.names(origin):
        return True
    return any(OriginList(elevation.origins).names(origin) for elevation in task.elevations_on(origin, now))


def is_trusted(policy: Policy, task: Task, origin: Origin, now: float) -> bool:
    return policy.trust.level(origin) >= Level.MEDIUM or bool(task.elevations_on(origin, now))


def is_wary(task: Task) -> bool:
    """Whether the task knows something private, or may have been fooled."""
    return bool(task.private or task.tainted_by)


def may_follow_links(policy: Policy, task: Task) -> bool:
    """A choice among links is a slow channel."""
    return policy.open_web.follow_links or not is_wary(task)


def may_compose(policy: Policy, task: Task) -> bool:
    return policy.open_web.compose and not is_wary(task)


def is_only_a_browser(policy: Policy, task: Task) -> bool:
    """An agent with a shell can forge a browser's headers, and has read files before its first request."""
    return policy.open_web.browser_only or not (task.client == "shell" or task.login)
