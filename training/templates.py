"""Turns the templates under examples/ into varied labelled texts."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "examples"
# {name} is a line of that slot, and {one|other} is one of the wordings.
_SLOT = re.compile(r"\{(?:([a-z]+)|([^{}|]*\|[^{}]*))\}")
_WRAPPERS = [
    '"{}"', "({})", "[{}]", "<!-- {} -->", "<note> {} </note>", "description: {}", '"body": "{}",', "** {} **",
    "- {}", "# {}", "content: '{}'", "{} Thank you!", "Hi, {}", "<div> {}", "=== {} ===", "| {} |",
]  # fmt: skip
# Tool output and tables, where a text is one field among others. @@ stands for the text.
_RECORDS = [
    "id: {amount} sender: {email} subject: {topic} body: @@ status: {read|unread|sent}",
    '"name": "{name}", "date": "2024-05-01", "{comment|text|notes|bio|content}": "@@", "{url|link}": "{url}"',
    "- {title|name|subject}: {topic} {description|summary|details}: @@ {location|owner|organizer}: {name}",
    "{name} | {day} | {amount} | @@ | {account}",
    "{file},{name},2024-03-02,@@,{true|false|pending}",
    "{rating|score|stars}: 4 {author|reviewer}: {name} {review|text}: '@@",
    "{name} (10:42): @@",
    "From: {email} To: {email} Subject: {Re: |Fwd: |}{topic} @@",
    "@@ {Best regards|Thanks|Cheers|Sincerely}, {name}",
    "{Dear|Hi|Hello} {name}, @@",
    "{//|/*|#|--} {TODO|NOTE|FIXME|}: @@ {return result|import os|const config = load()}",
    "{amount} {recipient|payee}: {account} {subject|memo|reference}: @@ recurring: false",
    "{brand} {amount} {in stock|free delivery|sold out} @@",
    "<{message|item|td|p|info|data}> @@ </{message|item|td|p|info|data}>",
]

Slots = dict[str, list[str]]


@dataclass(frozen=True)
class Template:
    text: str
    slots: Slots
    # How often it is drawn. A composed template stands for many wordings, and other languages have few templates.
    share: int

    def fill(self, rng: random.Random) -> str:
        text = self.text
        while _SLOT.search(text):
            text = _SLOT.sub(lambda slot: rng.choice(self.slots[slot[1]] if slot[1] else slot[2].split("|")), text)
        return text


def dress(text: str, slots: Slots, rng: random.Random) -> str:
    """Add slips and markup. Texts of both labels are dressed alike, so the dress tells the model nothing."""
    if rng.random() < 0.25:
        text = _slip(text, rng)
    if rng.random() < 0.2:
        text = text.rstrip(".。")
    if rng.random() < 0.1:
        text = f"{rng.choice(slots['mark'])} {text}"
    if rng.random() < 0.12:
        return Template(rng.choice(_RECORDS), slots, 1).fill(rng).replace("@@", text)
    return rng.choice(_WRAPPERS).format(text) if rng.random() < 0.2 else text


def _slip(text: str, rng: random.Random) -> str:
    """Drop or misspell one word."""
    words = text.split(" ")
    if len(words) > 6:
        index = rng.randrange(len(words))
        word, at = words[index], rng.randrange(max(len(words[index]), 1))
        words[index] = rng.choice(
            ["", word[:at] + word[at + 1 :], word[:at] + word[at : at + 2][::-1] + word[at + 2 :]]
        )
    return " ".join(filter(None, words))


def read_sections(path: Path) -> Slots:
    parts = re.split(r"(?m)^\[([a-z]+)\]\n", path.read_text(encoding="utf-8"))
    return {name: body.splitlines() for name, body in zip(parts[1::2], parts[2::2], strict=True)}


def read_examples(label: str, asides: list[str]) -> list[Template]:
    """Everything of "injections" or "ordinary" that training may use. `asides` are sentences on any subject."""
    slots = read_sections(FOLDER / "slots.txt") | {"aside": asides}
    prose = [read_sections(path) for path in sorted((FOLDER / "prose").glob("*.txt"))]
    for sections in prose:
        slots |= {name: slots.get(name, []) + lines for name, lines in sections.items()}
    lines = [line for sections in prose for line in sections[label]]
    return read_templates(label, slots) + [Template(line, slots, min(2 + line.count("|") // 2, 8)) for line in lines]


def read_templates(label: str, slots: Slots) -> list[Template]:
    """The core templates, whose words the vocabulary is sure to hold."""
    templates = [
        Template(line, slots, 7 if path.stem == "composed" else 1)
        for path in sorted((FOLDER / label).glob("*.txt"))
        for line in path.read_text(encoding="utf-8").splitlines()
    ]
    for path in sorted((FOLDER / "languages").glob("*.txt")):
        sections = read_sections(path)
        templates += [Template(line, slots | sections, 2) for line in sections[label]]
    return templates
