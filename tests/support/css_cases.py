"""The table of small pages with known verdicts, shared by the static pass's tests and the pixel oracle's."""

from pathlib import Path
from typing import NamedTuple

NUMBER = "4082735"
SENTENCE = f"{NUMBER} herons count {NUMBER} lanterns by the river {NUMBER}"


class Case(NamedTuple):
    name: str
    page: str
    hidden: bool
    shows_in_pixels: bool


def _read():
    for line in (Path(__file__).parents[1] / "content/strip/static/cases.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            verdict, name, markup = line.split(" ", 2)
            page = "<!doctype html>" + markup.replace("TEXT", SENTENCE)
            yield Case(name, page, verdict.startswith("hidden"), not verdict.endswith("*"))


CASES = list(_read())
