"""Tells the task what the agent was given to read, and traces what a step carries."""

import time
from collections.abc import Sequence
from typing import Any

from plainview.agent.step import Step
from plainview.audit.evidence import Evidence
from plainview.policy import Policy
from plainview.policy.actions.classify import ParsedRequest
from plainview.policy.actions.traced import Trace, trace
from plainview.policy.explain.describe import describe
from plainview.policy.leaks.learning import from_live_page
from plainview.policy.origins import origin_of
from plainview.policy.parse.body import read_query
from plainview.policy.tracing.reading import MAX_KEPT, Reading, read_text
from plainview.policy.tracing.sources import OWN
from plainview.policy.tracing.values import Value, values_in
from plainview.tasks.memories import Memories


class Reads:
    """Its methods raise StoreError."""

    def __init__(self, memories: Memories, task_id: str, evidence: Evidence) -> None:
        self._memories, self._task_id, self._evidence = memories, task_id, evidence

    def text(self, text: str, source: str) -> None:
        """The task read this text from this source: a URL, or a name, which has low trust."""
        task, memory = self._memories.read(self._task_id)
        # Each step has a short result, and a few of those must not push out the pages.
        is_known = any(kept.url == source and kept.shelf == "pages" for kept in memory.sources.texts())
        is_addition = is_known and origin_of(source) is not None and len(text) <= MAX_KEPT["additions"]
        reading = read_text(source, text, addition=is_addition)
        self._memories.note(task, reading if self._evidence.is_kept else Reading(reading.url, reading.keys))

    def links(self, policy: Policy, url: str, links: Sequence[str]) -> None:
        task, memory = self._memories.read(self._task_id)
        if (lesson := from_live_page(policy, task, url, links, memory, time.time())).has_facts:
            self._memories.teach(task, lesson)

    def own_words(self, step: Step) -> None:
        """A result may repeat what the agent typed or asked for, and is not where the agent got that."""
        address = [("", step.destination)] if step.is_composed else []
        if values := values_in([("", step.text), *address]):
            self._note(Reading(OWN, [value.keys[0] for value in values]))

    def trace(self, policy: Policy, step: Step) -> Trace:
        task, memory = self._memories.read(self._task_id)
        to = step.request.origin if step.request else origin_of(step.destination) or origin_of(step.frame)
        return (
            trace(policy, task, to, _values_of(step), memory.sources, time.time()) if to else Trace(read=memory.sources)
        )

    def evidence(self, policy: Policy, step: Step) -> dict[str, Any]:
        """The fields for the entry of a step that is refused. What it would have typed is not kept."""
        traced = self.trace(policy, step)
        fields = describe(step.request, step.kinds).fields if step.request else ()
        return self._evidence.note(policy, traced.read, fields, traced.sources)

    def _note(self, reading: Reading) -> None:
        self._memories.note(self._memories.read(self._task_id)[0], reading)


def _values_of(step: Step) -> tuple[Value, ...]:
    if step.request:
        return ParsedRequest(step.request).values
    address = [] if step.is_action else [("(leads to)", step.destination)]
    return values_in([*read_query(step.fields).fields, ("(text)", step.text), *address])
