"""What a step hands over to its request saves a unit and a prompt, and can't widen what was granted."""

import pytest

from plainview.policy import Request, Task, decide
from plainview.policy.decide import decide_download
from plainview.policy.handover import redeem
from plainview.policy.loading import parse_policy
from plainview.policy.task import Alert, Handover

SHOP, API, OTHER = "https://shop.example", "https://api.shop.example", "https://other.example"
POLICY = parse_policy(f'mode = "action"\nallow = ["*.example"]\ntrust.medium = ["{SHOP}", "{API}", "{OTHER}"]')
PAID = Handover(id="1", origin=SHOP, page=SHOP, expires=10, paid=True)
APPROVED = PAID.but(approval="a", kinds=["payment"])
TASK = Task(id="t", spent=1, handovers=[APPROVED])


def send(task, url, page=SHOP, now=0):
    request = Request.to("POST", url, {"Origin": page} if page else {})
    return redeem(POLICY, task, request, lambda task: decide(POLICY, task, request, now), now)


@pytest.mark.parametrize("origin", [SHOP, API])
def test_an_approval_serves_once_and_costs_nothing_more(origin):
    task, decision = send(TASK, f"{origin}/pay")
    assert (decision.rule, task.spent) == ("approval a", 1)
    assert send(task, f"{SHOP}/pay")[1].verdict == "hold"


def test_the_last_unit_of_a_budget_serves_the_step_and_one_request():
    task, decision = send(Task(id="t", budget=1, spent=1, handovers=[PAID]), f"{SHOP}/notes")
    assert (decision.verdict, task.spent) == ("allow", 1)
    assert send(task, f"{SHOP}/notes")[1].verdict == "hold"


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
        pytest.param(TASK.but(handovers=[PAID]), f"{SHOP}/pay", {}, "hold", id="paid but not approved"),
        pytest.param(TASK.but(alerts=[Alert(time=1, url="", risk=9)]), f"{SHOP}/pay", {}, "hold", id="a later alert"),
        pytest.param(TASK.but(status="paused"), f"{SHOP}/pay", {}, "block", id="paused"),
        pytest.param(TASK.but(tainted_by=[SHOP]), f"{SHOP}/pay", {}, "block", id="no longer trusted"),
    ],
)
def test_it_covers_nothing_else(task, url, changes, verdict):
    assert send(task, url, **changes)[1].verdict == verdict
