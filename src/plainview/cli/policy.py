"""`plainview policy`."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from plainview.cli.options import Allow, AsJson, PolicyFile, StateDir, StoreUrl, owner_of
from plainview.errors import PlainviewError
from plainview.system.state_dir import DEFAULT_STATE_DIR, policy_to_load
from plainview.terminal import printable

if TYPE_CHECKING:
    from plainview.policy import Request


def register(app: typer.Typer) -> None:
    policy = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Write, check and question a policy.")
    for command in (suggest, explain, check, reference):
        policy.command()(command)
    app.add_typer(policy, name="policy")


def suggest(
    capture: Annotated[
        Path | None, typer.Argument(metavar="[CAPTURE]", help="A capture to read in place of the audit log.")
    ] = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="ORIGIN", help="A private address in the capture that is yours.")
    ] = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    task: Annotated[str | None, typer.Option(metavar="ID", help="Only this task's requests.")] = None,
) -> None:
    """Print the smallest policy under which a run with --observe, or a capture, would have passed."""
    from plainview.audit.sightings import read_sightings
    from plainview.policy.explain.suggest import suggest

    if not capture:
        print(suggest(read_sightings(state_dir, task)), end="")
        return
    from plainview.replay.sightings import sightings_in_capture

    sightings, is_whole = sightings_in_capture(capture, allow or (), task)
    print(suggest(sightings), end="")
    raise typer.Exit(0 if is_whole else 2)


def explain(
    method: Annotated[str, typer.Argument(metavar="METHOD", help="An HTTP method, or MESSAGE for a WebSocket's.")],
    url: Annotated[str, typer.Argument(metavar="URL", help="The request's URL.")],
    header: Annotated[
        list[str] | None, typer.Option("--header", "-H", metavar="'NAME: VALUE'", help="Add a request header.")
    ] = None,
    data: Annotated[
        str, typer.Option("--data", "-d", metavar="BODY", help="The request's body, as a form or JSON; @FILE reads it.")
    ] = "",
    policy: PolicyFile = None,
    allow: Allow = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="Use this task's state, not a fresh one's.")] = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    store: StoreUrl = None,
    as_json: AsJson = False,
) -> None:
    """Say what would become of a request, and name the deciding rule. Nothing is sent."""
    from plainview.policy import Task, load_policy
    from plainview.policy.explain.steps import explain
    from plainview.policy.leaks.memory import NO_MEMORY
    from plainview.policy.task import DEFAULT_TASK

    policy = policy_to_load(policy, state_dir)
    rules, request = load_policy(policy, allow or ()), _request(method, url, header or [], data)
    state, memory = Task(id=DEFAULT_TASK), NO_MEMORY
    if task:
        from plainview.tasks.memories import Memories

        with owner_of(state_dir, store) as owner:
            state, memory = Memories(owner.tasks).read(owner.task(task).id)
    facts = explain(state.amended(rules), state, request, time.time(), memory, str(policy or ""))
    print(json.dumps(facts) if as_json else "\n".join(_lines(facts)))


def check(
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE...", help="The policy files to check.")] = None,
    policy: PolicyFile = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the policy as it was read, and the warnings.")] = False,
) -> None:
    """Validate policy files, and point out likely mistakes. Exit 2 if one is invalid."""
    from plainview.detect import load_detector
    from plainview.policy import load_policy
    from plainview.policy.explain.warnings import warnings_for

    if not (paths := [*(files or ()), *filter(None, [policy])]):
        raise PlainviewError("name the policy file to check")
    for path in paths:
        loaded = load_policy(path)
        if loaded.content.classifier:
            load_detector(loaded.content_settings().detector)
        warnings = list(warnings_for(loaded))
        if as_json:
            print(json.dumps({"policy": loaded.model_dump(mode="json", exclude_defaults=True), "warnings": warnings}))
        else:
            print(printable(f"{path}: valid, in {loaded.mode} mode"), *map(printable, warnings), sep="\n  warning: ")


def reference() -> None:
    """Print every policy key with its type, default and meaning, as Markdown."""
    from plainview.policy.explain.docs_generator import reference

    print(reference(), end="")


def _request(method: str, url: str, header_lines: list[str], data: str) -> "Request":
    from dataclasses import replace

    from plainview.policy import Request

    if not method.replace("-", "").isalpha():
        raise PlainviewError(f"{method!r} is not a method; write: plainview policy explain GET https://shop.example/")
    if wrong := [line for line in header_lines if ":" not in line]:
        raise PlainviewError(f"--header {wrong[0]!r}: write it as 'Name: value'")
    headers = {name.strip().lower(): value.strip() for name, value in (line.split(":", 1) for line in header_lines)}
    try:
        body = Path(data[1:]).expanduser().read_bytes() if data.startswith("@") else data.encode(errors="replace")
        if body:
            is_json = body.lstrip().startswith((b"{", b"["))
            headers.setdefault("content-type", "application/json" if is_json else "application/x-www-form-urlencoded")
        request = Request.to(method, url if "://" in url else f"https://{url}", headers, body)
    except OSError as error:
        raise PlainviewError(f"{data[1:]}: {error.strerror}") from error
    except ValueError as error:
        raise PlainviewError(str(error)) from error
    return replace(request, method="GET", is_message=True) if request.method == "MESSAGE" else request


def _lines(facts: dict[str, Any]) -> list[str]:
    outcome = {"allow": "allowed", "hold": "held for approval"}.get(facts["verdict"], f"refused ({facts['code']})")
    rows = [
        ("rule", facts["rule"]),
        ("nature", f"{facts['nature']} ({facts['because']})"),
        ("kinds", ", ".join(facts["kinds"])),
        ("trust", facts["trust"]),
        ("budget", "spends one action" if facts["spends"] else ""),
        ("reason", facts["reason"]),
        ("remedy", facts["remedy"]),
    ]
    heading = printable(f"{facts['method']} {facts['url']}: {outcome}")
    return [heading, *(f"  {name:<8}{printable(text)}" for name, text in rows if text)]
