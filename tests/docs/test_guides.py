"""The commands of every guide work, and print what the guide shows."""

from pathlib import Path

import pytest
from support.guides import blocks_of, follow

GUIDES = sorted((Path(__file__).parents[2] / "docs/guides").glob("*.md"))


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_the_guide_can_be_followed(guide, tmp_path):
    markdown = guide.read_text("utf-8")
    assert any(block.directive != "not run" for block in blocks_of(markdown)), "nothing in the guide is run"
    follow(markdown, tmp_path)


@pytest.mark.parametrize(
    ("markdown", "complaint"),
    [
        ("```sh\nfalse\ntrue\n```", "failed"),
        ("```console\n$ false\n```", "failed"),
        ("```console\n$ echo one two\ntwo … one\n```", "the output was"),
        ("<!-- not run -->\n```sh\ntrue\n```", "say why"),
        ("<!-- flie: a.toml -->\n```toml\n```", "unknown directive"),
    ],
    ids=["early failure", "silent failure", "other output", "no reason", "misspelt directive"],
)
def test_a_wrong_guide_fails(markdown, complaint, tmp_path):
    with pytest.raises(AssertionError, match=complaint):
        follow(markdown, tmp_path)
