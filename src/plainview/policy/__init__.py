"""Block: a request and a task's state in, a decision out."""

from plainview.policy.config.loading import load_policy
from plainview.policy.config.schema import Policy
from plainview.policy.decide import decide
from plainview.policy.decision import Decision
from plainview.policy.request import Request
from plainview.policy.task import Task

__all__ = ["Decision", "Policy", "Request", "Task", "decide", "load_policy"]
