"""docs/policy.md is what the schema says, and its examples load."""

import re
from pathlib import Path

from plainview.policy.loading import parse_policy
from plainview.policy.reference import reference


def test_the_page_is_up_to_date():
    page = (Path(__file__).parents[2] / "docs" / "policy.md").read_text("utf-8")
    assert page == reference(), "run: plainview policy reference > docs/policy.md"


def test_every_key_has_help():
    assert not re.findall(r"^\| (`\S+`) .*\|  \|$", reference(), re.MULTILINE)


def test_the_examples_load():
    examples = re.findall(r"```toml\n(.*?)```", reference(), re.DOTALL)
    assert examples and all(map(parse_policy, examples))
