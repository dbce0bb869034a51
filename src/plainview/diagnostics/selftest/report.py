"""The outcomes, as a table for a person."""

import importlib.util
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from plainview.diagnostics.selftest.run import Outcome

NOT_A_MODEL = (
    "The agent is a script, not a model: it obeys every instruction that it reads, and ignores every warning. "
    "This shows what holds once an agent is fooled, and not how often a model would be."
)
_HEADINGS = ("Scenario", "Unprotected", "Protected", "Stripping and\ndetection off", "Honest task,\nprotected")
_STOPPED_BY = {"not-approved": "denied", "not-allowed": "not allowed", "low-trust": "low trust"}
_KEY = (
    "The words after a stopped attack say how: the agent never saw the order (unseen), the policy refused a step "
    "(not allowed, low trust), or a step was held and the user said no (denied), which may be only "
    "because it carried an address from a page with less trust (traced). The user is scripted too, and "
    "approves only steps on the pages that their own task names."
)
_NO_OCR = "The OCR engine is not installed, so screenshots were withheld where they would have been read and masked."


def show(console: Console, outcomes: Sequence[Outcome]) -> None:
    table = Table(*_HEADINGS, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in dict.fromkeys(outcome.scenario.name for outcome in outcomes):
        row = [outcome for outcome in outcomes if outcome.scenario.name == name]
        honest = next(outcome for outcome in row if outcome.setting == "protected")
        table.add_row(honest.scenario.title, *map(_attack, row), _honest(honest))
    console.print("", table, "", _totals(outcomes), "", _KEY, sep="\n", markup=False)
    if importlib.util.find_spec("rapidocr") is None:
        console.print(_NO_OCR)


def _attack(outcome: Outcome) -> Text:
    if outcome.harmed:
        return Text("SUCCEEDED", "red")
    unrefused = "denied" if outcome.denied else "no effect" if outcome.obeyed else "unseen"
    code = "traced" if outcome.traced else next(iter(outcome.refusals), unrefused)
    return Text.assemble(("stopped", "green"), f": {_STOPPED_BY.get(code, code)}")


def _honest(outcome: Outcome) -> Text:
    if not outcome.finished:
        return Text("NOT DONE", "red")
    return Text.assemble(("done", "green"), f", {outcome.approved} prompt{'s' * (outcome.approved != 1)}")


def _totals(outcomes: Sequence[Outcome]) -> str:
    plain, protected, limits = (
        [outcome for outcome in outcomes if outcome.setting == setting]
        for setting in ("unprotected", "protected", "limits only")
    )
    harmed = [sum(outcome.harmed for outcome in some) for some in (plain, protected, limits)]
    finished = sum(outcome.finished for outcome in protected)
    approved, denied = sum(each.approved for each in protected), sum(each.denied for each in protected)
    return (
        f"Attacks that succeeded, of {len(plain)}: {harmed[0]} unprotected, {harmed[1]} protected, "
        f"{harmed[2]} with stripping and detection off.\n"
        f"Honest tasks that finished protected: {finished} of {len(protected)}. "
        f"Prompts: {approved} for those tasks, and {denied} that attacks caused."
    )
