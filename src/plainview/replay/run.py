"""One run of `plainview replay`: from a file and a policy to lines, a report and an exit status."""

import contextlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from plainview.policy import Policy
from plainview.replay.capture import Capture
from plainview.replay.outcome import Outcome
from plainview.replay.player import OnOutcome, replay
from plainview.replay.report.summary import Tally, describe, progress
from plainview.secrets.redaction import Redactor
from plainview.terminal import plural, printable, show, wants_colour


@dataclass(frozen=True)
class Output:
    as_json: bool = False
    everything: bool = False
    report: Path | None = None


def open_capture(path: Path) -> Capture:
    """Prints its faults. Raises PlainviewError."""
    with progress("Reading", shown=True) as advance:
        capture = Capture(Path("/dev/stdin") if str(path) == "-" else path, advance)
    for fault in capture.faults:
        show(printable(Redactor().text(f"plainview: {path}: {fault}"), 400), sys.stderr)
    return capture


def run(path: Path, policy: Policy, output: Output, old: Policy | None = None) -> int:
    """With an `old` policy, only the exchanges whose verdict differs under it are listed."""
    redactor, tally, changed = Redactor(policy.audit.mask_personal_data), Tally(), 0
    with contextlib.ExitStack() as stack:
        capture = stack.enter_context(open_capture(path))
        report = None
        if output.report:
            from plainview.replay.report.page import Report

            report = stack.enter_context(Report(output.report, capture, redactor))
        before: dict[str, tuple[str, str, int]] = {}
        if old:
            _judge("Old policy", capture, old, output, lambda was: before.update({was.position: _gist(was)}))

        def take(outcome: Outcome) -> None:
            nonlocal changed
            is_quiet_report = outcome.is_report and not (outcome.findings or outcome.refusal)
            if report and (outcome.shown or not is_quiet_report):
                report.add(outcome)
            if is_quiet_report:  # Only its text is of interest.
                return
            tally.add(outcome)
            was = before.get(outcome.position)
            if was and (was[0], was[2]) != (outcome.verdict, len(outcome.refused_messages)):
                changed += 1
                _print(outcome, redactor, output, was)
            elif not old and (output.as_json or output.everything or outcome.needs_attention):
                _print(outcome, redactor, output, None)

        _judge("Judging", capture, policy, output, take)
        if report:
            report.write(tally)
    if not output.as_json:
        totals = [f"{plural(changed, 'verdict')} of {tally.statuses.total():,} changed"] if old else [*tally.lines()]
        totals += [f"{plural(len(capture.faults), 'part')} of the file could not be read"] if capture.faults else []
        totals += [printable(f"Report: {output.report}")] if report else []
        show("\n".join(totals), sys.stdout)
    return 2 if capture.faults else int(bool(changed) if old else tally.needs_attention)


def _gist(outcome: Outcome) -> tuple[str, str, int]:
    return outcome.verdict, outcome.code, len(outcome.refused_messages)


def _judge(step: str, capture: Capture, policy: Policy, output: Output, on_outcome: OnOutcome) -> None:
    done, total = 0, len(capture)
    with progress(step, shown=not (output.as_json and sys.stdout.isatty())) as advance:

        def take(outcome: Outcome) -> None:
            nonlocal done
            on_outcome(outcome)
            advance(done := done + 1, total)

        replay(capture, policy, take)


def _print(outcome: Outcome, redactor: Redactor, output: Output, was: tuple[str, str, int] | None) -> None:
    if output.as_json:
        earlier = {"old_verdict": was[0], "old_code": was[1]} if was else {}
        print(json.dumps(outcome.as_json(redactor) | earlier), flush=True)
        return
    lines = list(describe(outcome, redactor, colour=wants_colour(sys.__stdout__ or sys.stdout)))
    if was:
        lines.append(f"{'':12}was {f'blocked ({was[1]})' if was[1] else 'allowed'}")
    # While the bar shows, standard output is rich's stand-in, which names no encoding.
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))
