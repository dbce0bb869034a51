"""From the requests of a trial run to the smallest policy under which they would pass."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from plainview.policy.actions.classify import Classification
from plainview.policy.actions.table import parties
from plainview.policy.config.action_rules import Actions
from plainview.policy.config.path_rules import PathRule
from plainview.policy.origins import Origin, origin_of
from plainview.policy.parse.beacons import is_background
from plainview.policy.request import Request

_SEARCH_PATH = re.compile(r"(?:/[\w-]{1,40}){0,6}/_?(?:search|autocomplete|typeahead)(?:\.\w{2,4})?/?", re.ASCII)
_LEFT_OUT = {
    "tainted": "first asked for after the task had read a prompt injection",
    "secret-leak": "it would have been sent a secret",
    "private": "it has a private address; add it only if you meant the agent to go there",
    "hidden": "a page that hides its origin asked for an action there",
}


@dataclass(frozen=True, slots=True)
class Sighting:
    """What a policy needs to know of one request. The audit log stores these fields."""

    origin: str
    label: str
    nature: str = "read"
    kinds: tuple[str, ...] = ()
    # The pages that asked for an action; "" is one that hides its origin.
    pages: tuple[str, ...] = ()
    # The entry of `actions.reads` that makes it a read, or that should.
    read_rule: str = ""
    run: str = ""
    # Why it deserves no grant: "tainted", "secret-leak", or "private", which also takes back earlier sightings.
    doubt: str = ""


def sight(
    request: Request, nature: Classification, run: str = "", doubt: str = "", *, download: bool = False
) -> Sighting:
    origin = str(request.origin)
    if is_background(request):
        return Sighting(origin, request.label, "background")
    if nature.kind != "action" and not download:
        read_rule = nature.rule.removeprefix("actions.reads: ") if nature.rule.startswith("actions.reads: ") else ""
        return Sighting(origin, request.label, nature.kind, read_rule=read_rule, run=run, doubt=doubt)
    kinds = ("download",) if download else tuple(sorted(nature.sensitive))
    if nature.rule == "the method POST" and not kinds and _SEARCH_PATH.fullmatch(request.path):
        return Sighting(origin, request.label, read_rule=origin + request.path, run=run, doubt=doubt)
    pages = tuple(sorted({str(page or "") for page in parties(request)} - {origin}))
    return Sighting(origin, request.label, "action", kinds, pages, run=run, doubt=doubt)


class _Needs:
    def __init__(self) -> None:
        self.visited: Counter[Origin] = Counter()
        self.loaded: Counter[Origin] = Counter()
        self.trusted: Counter[Origin] = Counter()
        self.reads: Counter[str] = Counter()
        self.actions: Counter[str] = Counter()
        self.kinds: defaultdict[Origin, set[str]] = defaultdict(set)
        self.left_out: dict[Origin, str] = {}

    def add(self, seen: Sighting) -> None:
        origin, pages = origin_of(seen.origin), [origin_of(page) for page in seen.pages]
        if not origin or seen.nature in ("beacon", "background"):
            return
        if seen.doubt == "private":
            for counts in (self.visited, self.loaded, self.trusted):
                del counts[origin]
        is_action = seen.nature == "action"
        if doubt := seen.doubt or ("" if all(pages) else "hidden"):
            is_granted = origin in self.trusted if is_action else origin in self.visited or origin in self.loaded
            if not is_granted:
                self.left_out.setdefault(origin, _LEFT_OUT.get(doubt, "doubtful"))
            return
        (self.loaded if seen.label == "subresource" and not is_action else self.visited)[origin] += 1
        if seen.read_rule and _is_rule(seen.read_rule):
            self.reads[seen.read_rule] += 1
        if is_action:
            self.actions[seen.run] += 1
            self.trusted.update([origin, *filter(None, pages)])
            self.kinds[origin].update(kind for kind in seen.kinds if re.fullmatch("[a-z0-9-]+", kind))


def suggest(sightings: Iterable[Sighting]) -> str:
    """A policy file. What comes from a request is parsed again and quoted, so no page can write a key of its own."""
    needs = _Needs()
    for seen in sightings:
        needs.add(seen)
    only_loaded = Counter({origin: count for origin, count in needs.loaded.items() if origin not in needs.visited})
    lines = ["# Suggested by plainview. Pages choose what they load, so review each line before you use it.", ""]
    lines += [f'mode = "{"action" if needs.trusted else "read-only"}"']
    lines += _listing("allow", "Visited or acted on.", needs.visited, "request")
    lines += _listing("subresources", "Only loaded by pages. Remove what they work without.", only_loaded, "request")
    lines += _listing("trust.medium", "Took actions, or asked for them.", needs.trusted, "action")
    lines += _listing("actions.reads", "These look like searches. Check that they change nothing.", needs.reads, "use")
    if (most := max(needs.actions.values(), default=0)) > Actions().budget:
        lines += ["", "# The most that one task took.", f"actions.budget = {most}"]
    if held := [f"#   {origin}: {', '.join(sorted(kinds))}" for origin, kinds in needs.kinds.items() if kinds]:
        lines += [
            "",
            "# Sensitive actions, which will wait for approval unless an elevation names them:",
            *sorted(held),
        ]
    if needs.left_out:
        lines += ["", "# Requests that were left out:", *sorted(f"#   {o}: {why}" for o, why in needs.left_out.items())]
    return "\n".join(lines) + "\n"


def _listing[T](key: str, comment: str, counts: Counter[T], unit: str) -> Iterator[str]:
    if counts:
        yield from ("", f"# {comment}", f"{key} = [")
        for text, count in sorted((str(item), count) for item, count in counts.items()):
            yield f"    {json.dumps(text, ensure_ascii=False)},  # {count} {unit}{'s' * (count != 1)}"
        yield "]"


def _is_rule(text: str) -> bool:
    try:
        PathRule.parse(text)
    except ValueError:
        return False
    return text.isprintable()
