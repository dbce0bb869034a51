"""The policies in policy/ do what their comments say, and presets open only what they should."""

from pathlib import Path

import pytest

from plainview.policy import Request, Task, load_policy
from plainview.policy.config.loading import parse_policy
from plainview.policy.config.presets import preset, preset_names
from plainview.policy.decide import decide_download
from plainview.policy.explain.steps import explain
from plainview.policy.explain.warnings import warnings_for
from plainview.policy.urls.patterns import OriginPattern

FOLDER = Path(__file__).parents[2] / "policy"
EXPECTED = {
    "research": [
        ("GET https://news.example/a", "", "allow"),
        ("POST https://html.duckduckgo.com/html/", "q=heron", "allow"),
        ("POST https://news.example/comments", "text=a", "read-only"),
    ],
    "shopping": [
        ("POST https://shop.example/cart", "sku=1", "allow"),
        ("POST https://pay.example/confirm", "card_number=4111111111111111", "not-approved"),
        ("GET https://shop.example/one-click/7", "", "not-approved"),
        ("GET https://unpkg.com/a", "", "not-allowed"),
    ],
    "mail-triage": [
        ("POST https://mail.example/messages/7/labels", "add=later", "allow"),
        ("POST https://mail.example/api/filters", "from=a", "not-approved"),
        ("POST https://mail.example/drafts/1", "to=a@example.test", "not-approved"),
        ("GET https://news.example/", "", "not-allowed"),
    ],
    "internal-wiki": [
        ("POST https://wiki.corp.example/api.php", "action=edit&text=a", "allow"),
        ("POST https://wiki.corp.example/api.php?action=query", "action=delete", "not-approved"),
        ("POST https://wiki.corp.example/api.php", "action=move", "not-approved"),
        ("POST https://wiki.corp.example/index.php?action=submit", "wpOldTitle=A&wpNewTitleMain=B", "not-approved"),
        ("POST https://uploads.corp.example/", "a=b", "low-trust"),
    ],
}


def outcome(policy, line, body=""):
    facts = explain(policy, Task(id="t"), Request.to(*line.split(), body=body.encode()), 0)
    return facts["code"] or facts["verdict"]


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.toml")), ids=lambda file: file.stem)
def test_an_example_does_its_job(file):
    policy = load_policy(file)
    assert list(warnings_for(policy)) == []
    assert [(line, body, outcome(policy, line, body)) for line, body, _ in EXPECTED[file.stem]] == EXPECTED[file.stem]


def test_the_wiki_waives_downloads():
    request = Request.to("GET", "https://wiki.corp.example/a.zip")
    assert decide_download(load_policy(FOLDER / "internal-wiki.toml"), Task(id="t"), request, 0).allowed


def test_presets_name_exact_https_hosts():
    patterns = [
        OriginPattern.parse(p) for name in preset_names() for p in preset(name).allow + preset(name).subresources
    ]
    assert {pattern.reach for pattern in patterns} == {"host"}
    assert {pattern.text for pattern in patterns if pattern.scheme != "https"} == set(preset("apt").allow)


@pytest.mark.parametrize(
    "host",
    ["translate.google.com", "www.google.com", "www.bing.com", "duckduckgo.com", "api.openai.com", "a.github.io"],
)
def test_no_preset_opens_a_host_that_fetches_or_hosts_for_strangers(host):
    assert outcome(parse_policy(f"presets = {preset_names()}"), f"GET https://{host}/") == "not-allowed"
