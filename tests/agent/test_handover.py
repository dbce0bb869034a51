"""An act that takes two steps costs one prompt, and its approval covers no other act."""

from dataclasses import replace

import pytest

from plainview.agent import Step, classify_navigation
from plainview.agent.handover import covering, left_by
from plainview.policy import Decision, Request, Task, decide
from plainview.policy.config.loading import parse_policy
from plainview.policy.handover import redeem
from plainview.policy.task import Alert
from plainview.tasks import Approval

SITE, OTHER = "https://app.example", "https://other.example"
POLICY = parse_policy(f'mode = "action"\nallow = ["*.example"]\ntrust.medium = ["{SITE}", "{OTHER}"]')
CLICK = Step("click", SITE, sends=True)
DELETE = Step("click_delete_confirm", SITE, frozenset({"deletion"}), sends=True)
CONFIRM = replace(DELETE, answers_dialog=True)
ACCEPT = Step("accept_dialog", SITE, sends=True, answers_dialog=True)
UPLOAD = Step("upload_file", SITE, frozenset({"upload"}), sends=True)
DELETION = Request.to("DELETE", f"{SITE}/items/7", {"Origin": SITE})
FILE = Request.to("POST", f"{SITE}/files", {"Origin": SITE, "Content-Type": "image/png"}, b"\x89PNG")
NOTE = Request.to("POST", f"{SITE}/notes", {"Origin": SITE})
# Longer than a step's approval waits for its request.
LATER = 60


def after(approved, *steps, now=LATER):
    approval = Approval.model_construct(id="a", kinds=tuple(approved.kinds), traced=(), alerts=())
    task = left_by(POLICY, Task(id="t"), approved, Decision("allow"), approval, 0)
    for step in steps:
        task = left_by(POLICY, task, step, Decision("allow"), None, now)
    return task


def send(task, request, now=LATER):
    return redeem(POLICY, task, request, lambda task: decide(POLICY, task, request, now), now)


@pytest.mark.parametrize(
    ("steps", "sent"),
    [
        ([DELETE, Step("read", SITE), CONFIRM], DELETION),
        ([replace(DELETE, request=Request.to("POST", f"{SITE}/form")), ACCEPT], DELETION),
        ([UPLOAD, Step("type", SITE), CLICK], FILE),
    ],
    ids=["the page's dialog", "the browser's dialog", "an upload button"],
)
def test_the_step_that_finishes_an_act_sends_one_request(steps, sent):
    assert send(after(steps[0]), sent)[1].verdict == "hold"
    task, decision = send(after(*steps), sent)
    assert decision.rule == "approval a"
    assert send(left_by(POLICY, task, steps[-1], Decision("allow"), None, LATER), sent)[1].verdict == "hold"


@pytest.mark.parametrize(
    ("task", "step", "is_covered"),
    [
        pytest.param(after(DELETE), CONFIRM, True, id="its dialog"),
        pytest.param(after(DELETE), DELETE, False, id="another row"),
        pytest.param(after(DELETE), replace(CONFIRM, url=OTHER), False, id="another origin"),
        pytest.param(after(DELETE), replace(CONFIRM, kinds={"deletion", "payment"}), False, id="another kind"),
        pytest.param(after(DELETE, CLICK), CONFIRM, False, id="after another step"),
        pytest.param(after(DELETE, CONFIRM), CONFIRM, False, id="twice"),
        pytest.param(after(CONFIRM), CONFIRM, False, id="within one dialog"),
        pytest.param(send(after(DELETE), NOTE, 1)[0], CONFIRM, False, id="after a write"),
        pytest.param(after(DELETE).but(alerts=[Alert(time=1, url="", risk=9)]), CONFIRM, False, id="after an alert"),
        pytest.param(after(UPLOAD), CLICK, False, id="a step after an upload"),
    ],
)
def test_which_step_needs_no_second_prompt(task, step, is_covered):
    assert bool(covering(task, step, LATER)) == is_covered


def test_a_waiting_upload_covers_no_ordinary_action_of_a_tainted_task():
    assert send(after(UPLOAD, CLICK).but(tainted_by=[OTHER]), NOTE)[1].verdict == "hold"


def test_an_approval_does_not_cover_an_address_that_the_agent_opens_next():
    assert send(after(DELETE), DELETION, 1)[1].allowed
    task = after(DELETE, classify_navigation(POLICY, SITE, f"{SITE}/items/8/delete"), now=1)
    assert send(task, DELETION, 1)[1].verdict == "hold"
