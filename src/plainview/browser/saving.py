"""Decides what becomes of a download: a document is read, and a file that is allowed is saved for the task."""

import itertools
import os
import re
import shutil
import time
from dataclasses import replace
from pathlib import Path

from plainview.agent.gate import Gate, StepRefusedError
from plainview.agent.rules import decide_step
from plainview.agent.step import SAVING, Step
from plainview.browser.downloads import Download
from plainview.browser.quarantine import Incoming
from plainview.content.decode import sniff
from plainview.content.formats.readable import readable
from plainview.content.values import Document
from plainview.policy import Request, Task
from plainview.policy.actions.saving import Standing, taking_download
from plainview.policy.handover import is_still_informed
from plainview.policy.origins import origin_of
from plainview.policy.parse.downloads import is_program_or_archive
from plainview.scan import inputs, results
from plainview.tasks.seal_keys import seal_key

# Of a longer document the agent gets the start, and the owner is asked for the file.
MAX_TEXT = 100_000
_MAX_NAME = 100
_INCOMPLETE = "The download did not finish, so nothing was saved."


def settle(gate: Gate, incoming: Incoming, url: str) -> Download:
    """Returns once the download has ended or is refused. `url` is its address, fit to be shown."""
    download, step = Download(url, incoming.name), _step(incoming, url)
    standing = _standing(gate, step)
    incoming.is_allowed = standing == "allowed"
    is_never_read = is_program_or_archive(incoming.name.lower())
    try:
        if is_never_read and not incoming.is_allowed:
            gate.check(step)
            incoming.is_allowed = True
        incoming.ended.wait()
        if not (incoming.is_complete and incoming.file.exists()):
            return replace(download, refusal=_INCOMPLETE)
        if (text := _clean(gate, incoming, step)) is not None and not is_never_read:
            download = replace(download, text=text[:MAX_TEXT], is_cut=len(text) > MAX_TEXT)
        if not incoming.is_allowed:
            is_wanted = standing == "wanted" or not step.destination or download.text is None or download.is_cut
            verdict = decide_step(gate.policy, gate.owner.tasks.get(gate.task_id), step, time.time())
            if not (is_wanted or verdict.allowed or gate.policy.observe):
                return download
            gate.check(step)
    except StepRefusedError as error:
        return replace(download, refusal=str(error))
    path = _save(incoming, gate.owner.audit.state_dir / "downloads" / gate.task_id)
    gate.owner.audit.append("downloaded", task=gate.task_id, url=url, file=str(path))
    return replace(download, path=path)


def _step(incoming: Incoming, url: str) -> Step:
    """It goes by the least trusted of the page and the file's own origin."""
    source = url.removeprefix("blob:").partition("#")[0]
    places = [str(origin) for origin in map(origin_of, (source, incoming.page)) if origin]
    page = source if origin_of(source) else incoming.page
    destination = source if origin_of(url) else ""
    return Step(SAVING, page, frozenset({"download"}), incoming.name, destination, origins=tuple(dict.fromkeys(places)))


def _standing(gate: Gate, step: Step) -> Standing | None:
    """The proxy may have judged it already, or a person may have approved the link."""
    found: list[Standing | None] = []

    def take(task: Task) -> Task:
        task, standing = taking_download(task, Request.to("GET", step.destination).url if step.destination else "")
        for handover in task.handovers if standing != "allowed" else ():
            is_for_it = handover.kinds == ("download",) and handover.origin in step.origins[:1]
            if is_for_it and is_still_informed(handover, task, time.time()):
                task, standing = (
                    task.but(handovers=[kept for kept in task.handovers if kept is not handover]),
                    "allowed",
                )
                break
        found.append(standing)
        return task

    gate.owner.tasks.change(gate.task_id, take)
    return found[-1]


def _clean(gate: Gate, incoming: Incoming, step: Step) -> str | None:
    """Clean the file in place where that can be done, and return its text if it has any.

    A page's script may have made it, or fetched it, and then no proxy has cleaned it.
    """
    found = inputs.file_input(str(incoming.file), None, inputs.type_by_name(incoming.name))
    if not found.document or sniff.is_picture(found.document.body):
        return None
    origin = origin_of(step.url)
    settings = replace(gate.policy.content_settings(origin), seal_key=seal_key(gate.owner.store, origin))
    if not (cleaned := results.scan(found, settings).cleaned):
        return None
    if cleaned.findings:
        incoming.file.write_bytes(cleaned.body)
        gate.report(cleaned.findings, step.url)
    text = readable(Document(cleaned.body, cleaned.content_type, url=step.url)).text
    return text if text.strip() else None


def _save(incoming: Incoming, folder: Path) -> Path:
    """The name is made harmless to a shell and to a model, and no earlier file is replaced."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    name = (
        re.sub(r"[^\w.-]+", "_", incoming.name).encode()[-_MAX_NAME:].decode(errors="ignore").lstrip(".-") or "download"
    )
    stem, dot, endings = name.partition(".")
    for number in itertools.count(1):
        path = folder / (name if number == 1 else f"{stem}-{number}{dot}{endings}")
        try:
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            continue
        shutil.move(incoming.file, path)
        return path
    raise AssertionError
