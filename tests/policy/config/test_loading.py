import pytest

from plainview.errors import PlainviewError
from plainview.policy import load_policy


def load(tmp_path, content):
    file = tmp_path / "policy.toml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_policy(file)


def test_the_default_allows_nothing_and_only_reads():
    policy = load_policy(None)
    assert (policy.allow, policy.mode) == ((), "read-only")


def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path):
    typed = load(tmp_path, '\ufeffmode = "Read_Only"\r\nallow = " shop.example "\r\n')
    assert typed == load(tmp_path, 'mode = "read-only"\nallow = ["shop.example"]')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('alow = ["a.example"]', "alow: unknown key; the nearest known one is allow"),
        ("content.timout = 3", "content.timout: unknown key; the nearest known one is content.timeout"),
        ('on_injection = "block"', "the nearest known one is content.on_injection"),
        ('mode = "write"', "mode: should be 'read-only' or 'action', not 'write'"),
        ('subresources = ["a.example", "b.example/x"]', "subresources[1]: 'b.example/x' has a path"),
        ("allow = 3", "allow: should be a list"),
        ("content = 3", "content: should be a table"),
        ("allow = [", "not valid TOML"),
        ('mode = "action" # café'.encode("cp1252"), "save it as UTF-8"),
        ("mode = “action”".encode(), "curly quotes"),
        (rb'content.classifier = "C:\Users\heron"', "single quotes"),
    ],
)
def test_a_wrong_policy_names_its_file_key_and_cause(tmp_path, content, message):
    with pytest.raises(PlainviewError) as raised:
        load(tmp_path, content)
    assert str(raised.value).startswith(str(tmp_path / "policy.toml")) and message in str(raised.value)


def test_a_missing_file_and_a_wrong_option_are_named(tmp_path):
    with pytest.raises(PlainviewError, match=r"absent\.toml: No such file"):
        load_policy(tmp_path / "absent.toml")
    with pytest.raises(PlainviewError, match="--allow: 'ftp://x' has the scheme"):
        load_policy(None, ["ftp://x"])
