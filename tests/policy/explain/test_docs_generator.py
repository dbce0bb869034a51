"""The policy reference explains every key, and its examples load."""

import re

from plainview.policy.config.loading import parse_policy
from plainview.policy.explain.docs_generator import reference


def test_every_key_has_help():
    assert not re.findall(r"^\| (`\S+`) .*\|  \|$", reference(), re.MULTILINE)


def test_the_examples_load():
    examples = re.findall(r"```toml\n(.*?)```", reference(), re.DOTALL)
    assert examples and all(map(parse_policy, examples))
