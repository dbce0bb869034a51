"""A request and a task's state in, a decision out."""

from plainview.policy.decide import decide
from plainview.policy.decision import Decision
from plainview.policy.loading import load_policy
from plainview.policy.request import Request
from plainview.policy.schema import Policy

__all__ = ["Decision", "Policy", "Request", "decide", "load_policy"]
