"""What a step that has passed leaves for the request that it causes. policy/handover.py redeems it."""

import secrets

from plainview.agent.rules import request_of
from plainview.agent.step import Step
from plainview.policy import Decision, Policy, Task
from plainview.policy.origins import origin_of
from plainview.policy.task import Handover
from plainview.tasks import Approval

HANDOVER_SECONDS = 15


def charged_for(
    policy: Policy, task: Task, step: Step, decision: Decision, approval: Approval | None, now: float
) -> Task:
    """The task after the step: with its unit spent, and with a hand-over of that unit and of its approval."""
    request = request_of(policy, task, step, now) if decision.allowed else None
    if not request or not (decision.spends or approval):
        return task
    covered = approval if step.sends else None
    handover = Handover(
        id=secrets.token_hex(4),
        origin=str(request.origin),
        page=str(origin_of((step.origins or [step.url])[0])),
        path=request.path if step.request else None,
        expires=now + HANDOVER_SECONDS,
        paid=decision.spends,
        elevation_id=decision.elevation_id,
        approval=covered.id if covered else None,
        kinds=covered.kinds if covered else (),
        alerts_until=max((alert.time for alert in covered.alerts), default=0) if covered else 0,
    )
    task = task.but(handovers=[*(kept for kept in task.handovers if kept.expires > now), handover])
    return task.charged(decision.elevation_id) if decision.spends else task
