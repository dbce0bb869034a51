"""Well-known keys are recognised whole, and words that merely start like one are not."""

import pytest

from plainview.secrets.key_formats import find_keys


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("AKIA" + "A1B2" * 4, "AWS access key"),
        ("ghp_" + "a1B2" * 9, "GitHub token"),
        ("sk-ant-api03-" + "a1B_" * 20, "Anthropic API key"),
        ("sk-proj-" + "a1B-c" * 20, "OpenAI API key"),
        ("sk_live_" + "a1B2" * 6, "Stripe key"),
        ("xoxb-" + "1234-5678-a1B2a1B2", "Slack token"),
        ("AIza" + "a1B2c" * 7, "Google API key"),
        ("eyJ" + "hbGciOiJub25lIn0.eyJhIjoxfQ.", "JSON web token"),
        ("-----BEGIN " + "PRIVATE KEY-----\nTUlJ\n-----END PRIVATE KEY-----", "private key"),
    ],
)
def test_a_key_is_found_whole(key, name):
    (match,) = find_keys(f"a={key}&b".encode())
    assert (match.start, match.end, match.format.name) == (2, 2 + len(key), name)


@pytest.mark.parametrize(
    "text",
    [
        "/sk-hynix-reports-record-quarterly-profit-in-2024",
        "/SK/sk-Hynix-Reports-Record-Quarterly-Profit-In-2024",
        "task-" + "a1B2" * 10,
        "ASIAPACIFIC",
        "hf_hub_download",
        "-----BEGIN PUBLIC KEY-----",
    ],
)
def test_ordinary_text_is_no_key(text):
    assert not list(find_keys(text.encode()))
