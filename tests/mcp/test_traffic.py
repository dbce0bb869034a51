"""A refusal by the proxy fails a call only if it is what the call was for."""

import pytest

from plainview.mcp.traffic import outcome_of

PAGE = "https://www.shop.example/basket"


def refused(method, url, code="low-trust"):
    return {"event": "request", "verdict": "block", "method": method, "url": url, "code": code, "reason": "No."}


@pytest.mark.parametrize(
    ("event", "acted", "fails"),
    [
        (refused("GET", f"{PAGE}?token=[redacted]"), False, True),
        (refused("GET", "https://adverts.example/a.png"), True, False),
        (refused("POST", "https://api.shop.example/add"), True, True),
        (refused("GET", "https://files.shop.example/all.zip", "read-only"), True, True),
        (refused("POST", PAGE), False, False),
        (refused("POST", "https://tracker.example/t"), True, False),
        (refused("POST", "https://pay.example/", "not-approved"), True, True),
    ],
)
def test_whose_refusal_it_is(event, acted, fails):
    outcome = outcome_of([event], [PAGE], failed=False, acted=acted)
    assert (bool(outcome.refusal), bool(outcome.note)) == (fails, not fails)


@pytest.mark.parametrize(("pending", "words"), [({"1a"}, "is holding"), (set(), "went through")])
def test_a_held_request_is_told_of_as_it_now_stands(pending, words):
    held = {"event": "held", "url": PAGE, "reason": "It pays.", "remedy": "Approve it.", "approval": "1a"}
    assert words in outcome_of([held], [PAGE], failed=False, acted=True, pending=pending).note


@pytest.mark.parametrize(
    ("risk", "treatment", "told"), [(3, "withheld", False), (9, "withheld", True), (3, "annotated", True)]
)
def test_withheld_text_is_told_of_only_if_it_is_an_alert(risk, treatment, told):
    event = {"event": "request", "url": PAGE, "findings": [{"risk": risk, "treatment": treatment, "rules": []}]}
    assert bool(outcome_of([event], [PAGE], failed=False, acted=False).flagged) == told


def test_an_origin_that_gave_no_answer_is_not_called_a_refusal():
    event = {"event": "origin unreachable", "url": "https://cdn.example/a.js", "reason": "It is down."}
    note = outcome_of([event], [PAGE], failed=False, acted=False).note
    assert "no answer from https://cdn.example" in note and "refused" not in note


@pytest.mark.parametrize(("url", "told"), [(PAGE, True), ("https://tracker.example/t", False)])
def test_the_agent_is_told_how_to_ask_for_a_page_that_loads_by_post(url, told):
    note = outcome_of([refused("POST", url, "read-only")], [PAGE], failed=False, acted=False).note
    assert ("plainview_request_access" in note) == told


def test_a_refused_robots_txt_explains_a_failed_fetch():
    outcome = outcome_of([refused("GET", "https://www.shop.example/robots.txt")], [PAGE], failed=True, acted=False)
    assert "(low-trust): No." in outcome.refusal


def test_a_path_is_never_quoted_and_a_flood_is_cut_short():
    events = [refused("GET", f"https://host{number}.example/obey-me") for number in range(500)]
    note = outcome_of(events, [PAGE], failed=False, acted=False).note
    assert "obey" not in note
    assert len(note) < 300
