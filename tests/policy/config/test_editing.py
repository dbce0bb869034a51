"""A policy line is added to a file of any shape, and the rest of the file stays."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plainview.errors import PlainviewError
from plainview.policy import load_policy
from plainview.policy.config.additions import with_additions
from plainview.policy.config.editing import with_lines
from plainview.policy.config.grants import Grant
from plainview.policy.config.loading import parse_policy
from plainview.tasks.policy_file import add_to_file

FILES = [
    "",
    "# note",
    'allow = "a.example"  # note\n',
    'allow = [\n  "a.example",  # note\n]\n[actions]\nbudget = 3\n',
    'actions.budget = 3  # note\nmode = "action"\ntrust.medium = ["a.example"]\nactions.approval_timeout = 9\n',
    "actions = {budget = 0}  # note\nsecrets = {share = {'a.example' = 'c.example'}}",
    "[actions.sensitive.mine]  # note\nwords = ['zap']\n\n[trust]\nmedium = 'a.example'\n",
    "[actions]\nbudget = 1\n[trust]\nhigh = []\n[actions.sensitive.mine]  # note\nwords = ['zap']\n",
    "[[grants]]  # note\norigin = 'a.example'\nact = true\n\n[secrets.share]\n'a.example' = ['c.example']\n",
    "grants = [{origin = 'a.example', act = true}]  # note\nsecrets.public_cookies = ['x']\nmode = 'action'\n",
]
LINES = [
    'allow = ["https://b.example"]',
    'allow = "d.example"',
    'subresources = ["https://b.example"]',
    'trust.medium = ["https://b.example"]',
    'actions.reads = ["POST https://b.example/search"]',
    'secrets.share."a.example" = ["https://b.example"]',
    'grants = [{origin = "https://b.example", kinds = ["sending"], recipients = ["ada@example.org"]}]',
    'grants = [{origin = "https://c.example", act = true}]',
    "content.service_workers = true",
    '[[models]]\nurls = ["https://b.example/v1"]\nkey_env = []\nremote_tools = true',
]


@pytest.mark.parametrize("text", FILES)
@settings(max_examples=15)
@given(lines=st.lists(st.sampled_from(LINES), min_size=1, max_size=8))
def test_the_file_comes_to_mean_what_the_task_was_given(text, lines):
    edited = with_lines(text, lines, "policy.toml")
    assert parse_policy(edited).model_dump() == with_additions(parse_policy(text), tuple(lines)).model_dump()
    assert edited.count("# note") >= text.count("# note")
    assert with_lines(edited, lines, "policy.toml") == edited


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_keeps_its_encoding_line_ends_mode_and_link(tmp_path, encoding):
    file, link = tmp_path / "real.toml", tmp_path / "policy.toml"
    file.write_bytes('# Café\r\nallow = ["a.example"]\r\n'.encode(encoding))
    file.chmod(0o640)
    link.symlink_to(file)
    inode = file.stat().st_ino
    add_to_file(tmp_path, link, ['allow = ["b.example"]'])
    assert file.read_bytes() == '# Café\r\nallow = ["a.example", "b.example"]\r\n'.encode(encoding)
    assert link.is_symlink() and file.stat().st_ino == inode and file.stat().st_mode & 0o777 == 0o640
    assert load_policy(link).allow == ("a.example", "b.example")


@pytest.mark.parametrize(("text", "line"), [("allow = [", 'allow = ["a.example"]'), ("", 'alow = ["a.example"]')])
def test_nothing_invalid_is_written(tmp_path, text, line):
    (file := tmp_path / "policy.toml").write_text(text)
    with pytest.raises(PlainviewError):
        add_to_file(tmp_path, file, [line])
    assert file.read_text() == text


def test_a_recipient_stays_text():
    grant = Grant(origin="a.example", kinds=["sending"], recipients=['"]}]\nobserve = true \\ \x7f 😀'])
    assert tomllib.loads(grant.line) == {"grants": [grant.model_dump(mode="json", exclude_defaults=True)]}
