"""A step's writes cost one unit and one prompt, and can't widen what was granted."""

import pytest

from plainview.policy import Request, Task, decide
from plainview.policy.actions.budget import FREE_PER_MINUTE, after_step
from plainview.policy.config.loading import parse_policy
from plainview.policy.decide import decide_download
from plainview.policy.handover import redeem
from plainview.policy.task import Alert, Elevation, Handover

SHOP, API, OTHER = "https://shop.example", "https://api.shop.example", "https://other.example"
POLICY = parse_policy(f'mode = "action"\nallow = ["*.example"]\ntrust.medium = ["{SHOP}", "{API}", "{OTHER}"]')
APPROVED = Handover(id="1", origin=SHOP, page=SHOP, expires=10, approval="a", kinds=["payment"])
CLICKED = after_step(Task(id="t"), 0, is_gesture=True, paid=False)
TASK = CLICKED.but(handovers=[APPROVED])


def send(task, url, page=SHOP, now=0):
    request = Request.to("POST", url, {"Origin": page} if page else {})
    return redeem(POLICY, task, request, lambda task: decide(POLICY, task, request, now), now)


@pytest.mark.parametrize("origin", [SHOP, API])
def test_an_approval_serves_once_and_costs_one_unit(origin):
    task, decision = send(TASK, f"{origin}/pay")
    assert (decision.rule, task.spent) == ("approval a", 1)
    assert send(task, f"{SHOP}/pay")[1].verdict == "hold"


def test_only_the_first_write_after_a_step_costs_a_unit():
    task = CLICKED.but(budget=1)
    for path in ("notes", "refresh", "refresh"):
        task, decision = send(task, f"{SHOP}/{path}")
        assert (decision.verdict, task.spent) == ("allow", 1)
    task = after_step(task, 1, is_gesture=True, paid=False)
    for path in ("notes", "refresh"):
        task, decision = send(task, f"{SHOP}/{path}", now=1)
        assert decision.rule == "actions.budget"


def test_with_no_gate_each_write_costs_a_unit():
    assert send(send(Task(id="t"), f"{SHOP}/notes")[0], f"{SHOP}/notes")[0].spent == 2


def test_a_poll_costs_nothing_even_just_after_a_gesture():
    task, _ = send(after_step(Task(id="t", budget=0), 0, is_gesture=False, paid=False), f"{SHOP}/poll?at=100")
    task, decision = send(after_step(task, 1, is_gesture=True, paid=False), f"{SHOP}/poll?at=101", now=1)
    assert decision.allowed
    assert send(task, f"{SHOP}/notes", now=1)[1].rule == "actions.budget"


def test_free_writes_have_a_rate():
    task = CLICKED
    for _ in range(1 + FREE_PER_MINUTE + 2):
        task, _ = send(task, f"{SHOP}/notes")
    assert task.spent == 3
    assert send(task, f"{SHOP}/notes", now=60)[0].spent == 3


def test_an_elevation_for_one_payment_pays_for_one():
    task = CLICKED.but(elevations=[Elevation(id="e", origins=[SHOP], expires=9, budget=1, kinds=["payment"])])
    task, decision = send(task, f"{SHOP}/pay")
    assert decision.allowed
    assert send(task, f"{SHOP}/pay")[1].verdict == "hold"


def test_a_tainted_tasks_polls_are_refused_without_asking():
    loaded = after_step(Task(id="t", tainted_by=[OTHER]), 0, is_gesture=False, paid=False)
    task, decision = send(loaded, f"{SHOP}/poll")
    assert decision.verdict == "block"
    clicked = after_step(task, 1, is_gesture=True, paid=False)
    assert [send(clicked, f"{SHOP}/{path}", now=1)[1].verdict for path in ("poll", "notes")] == ["block", "hold"]


def test_an_ordinary_request_does_not_use_up_the_approval():
    task, _ = send(TASK, f"{SHOP}/validate")
    task, decision = send(task, f"{SHOP}/pay")
    assert (decision.verdict, task.spent) == ("allow", 2)


def test_an_approved_download_covers_the_file_and_no_other_action():
    task = TASK.but(tainted_by=[OTHER], handovers=[APPROVED.but(kinds=["download"])])
    task, decision = send(task, f"{SHOP}/notes")
    assert decision.verdict == "hold"
    file = Request.to("GET", f"{SHOP}/report.zip")
    assert redeem(POLICY, task, file, lambda task: decide_download(POLICY, task, file, 0), 0)[1].rule == "approval a"


@pytest.mark.parametrize(
    ("task", "url", "changes", "verdict"),
    [
        pytest.param(TASK, f"{SHOP}/pay", {"now": 10}, "hold", id="late"),
        pytest.param(TASK, f"{OTHER}/pay", {}, "hold", id="another site"),
        pytest.param(TASK, f"{API}/pay", {"page": ""}, "hold", id="to the site's API, from no page"),
        pytest.param(TASK, f"{API}/pay", {"page": API}, "hold", id="to the site's API, from another page"),
        pytest.param(TASK.but(handovers=[APPROVED.but(path="/pay")]), f"{API}/pay", {}, "hold", id="not the form's"),
        pytest.param(TASK, f"{SHOP}/pay", {"page": OTHER}, "hold", id="from another page"),
        pytest.param(TASK, f"{SHOP}/pay/delete", {}, "hold", id="a kind that was not shown"),
        pytest.param(TASK.but(handovers=[APPROVED.but(path="/buy")]), f"{SHOP}/pay", {}, "hold", id="another path"),
        pytest.param(TASK.but(handovers=[APPROVED.but(for_words=True)]), f"{SHOP}/pay", {}, "hold", id="only words"),
        pytest.param(TASK.but(alerts=[Alert(time=1, url="", risk=9)]), f"{SHOP}/pay", {}, "hold", id="a later alert"),
        pytest.param(TASK.but(status="paused"), f"{SHOP}/pay", {}, "block", id="paused"),
        pytest.param(TASK.but(tainted_by=[SHOP]), f"{SHOP}/pay", {}, "block", id="no longer trusted"),
    ],
)
def test_it_covers_nothing_else(task, url, changes, verdict):
    assert send(task, url, **changes)[1].verdict == verdict
