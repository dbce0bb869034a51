"""`plainview doctor`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import typer

from plainview.cli.options import Allow, AsJson, NoSandbox, PolicyFile, StateDir
from plainview.diagnostics.doctor.check import Check
from plainview.system.state_dir import DEFAULT_STATE_DIR
from plainview.terminal import printable


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(
    state_dir: StateDir = DEFAULT_STATE_DIR,
    policy: PolicyFile = None,
    allow: Allow = None,
    no_sandbox: NoSandbox = False,
    as_json: AsJson = False,
) -> None:
    """Check the browser, its sandbox, the CA, OCR and the policy, and that traffic passes through the proxy."""
    checks = []
    for check in _checks(state_dir, policy, allow or (), not no_sandbox):
        checks.append(check)
        if not as_json:
            remedy = f"\n{'':22}{printable(check.remedy)}" if check.remedy else ""
            print(f"{check.status:9}{check.name:13}{printable(check.detail)}{remedy}", flush=True)
    if as_json:
        print(json.dumps([asdict(check) for check in checks], indent=2))
    raise typer.Exit(1 if any(check.status == "failed" for check in checks) else 0)


def _checks(state_dir: Path, policy_file: Path | None, allow: Sequence[str], sandbox: bool) -> Iterator[Check]:
    from plainview.diagnostics.doctor import canary, parts

    of_policy, policy = parts.check_policy(policy_file, allow)
    yield of_policy
    yield parts.check_environment()
    yield (of_ca := parts.check_ca(state_dir))
    yield parts.check_ocr(policy)
    yield (of_browser := parts.check_browser())
    if broken := [check.name for check in (of_ca, of_browser) if check.status == "failed"]:
        yield from (Check(name, "skipped", f"it needs the {broken[0]}") for name in ("sandbox", "canary"))
    else:
        yield from canary.check_traffic(state_dir, sandbox)
