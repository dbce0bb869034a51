"""The gateway's policy is a ceiling over a task's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainview.errors import PlainviewError
from plainview.policy.config.loading import parse_policy
from plainview.policy.config.task_policy import checked_own_policy, own_policy
from plainview.policy.origins import origin_of

GATEWAY = """
mode = "action"
allow = ["*.example.test", "https://shop.test"]
trust.medium = ["*.example.test"]
trust.untrusted = ["forum.example.test"]
actions.budget = 10
actions.writes = ["GET shop.test/logout"]
actions.sensitive.payment.fields = ["voucher"]
content.on_injection = "redact"
"""
BASE = parse_policy(GATEWAY)


@pytest.mark.parametrize(
    "line",
    [
        "observe = true",
        "sensitive_data_access = true",
        'allow = ["*"]',
        'allow = ["shop.test"]',
        'allow = ["a.example.test:*"]',
        'subresources = ["cdn.test"]',
        'presets = ["anthropic"]',
        'grants = [{origin = "a.example.test", kinds = ["payment"]}]',
        'trust.high = ["a.example.test"]',
        'trust.medium = ["https://shop.test"]',
        "actions.budget = 11",
        'actions.waive = ["payment"]',
        'actions.reads = ["POST shop.test/pay"]',
        'secrets.accept_keys = ["a.example.test"]',
        "open_web.follow_links = true",
        "content.detect = false",
        "content.withhold = false",
        'content.on_injection = "annotate"',
    ],
)
def test_asking_for_more_is_an_error_and_grants_nothing(line):
    with pytest.raises(PlainviewError, match=f"{line.split()[0]} goes beyond"):
        checked_own_policy(line, BASE)
    assert own_policy(line, BASE).model_dump() == own_policy("", BASE).model_dump()


def test_the_gateways_own_text_fits_and_a_narrower_one_narrows():
    assert checked_own_policy(GATEWAY, BASE).model_dump() == BASE.model_dump()
    lines = [
        'allow = "a.example.test"',
        'actions.writes = "GET shop.test/x"',
        'actions.sensitive.payment.fields = "tip"',
    ]
    policy = checked_own_policy("\n".join(lines), BASE)
    assert (policy.mode, policy.allow, policy.actions.budget) == ("read-only", ("a.example.test",), 10)
    assert (len(policy.actions.writes), policy.actions.sensitive["payment"].fields) == (2, ("voucher", "tip"))
    assert policy.content.on_injection == "redact"


HOSTS = ["a.test", "x.a.test", "y.x.a.test"]
PATTERNS = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "https://"]),
    st.sampled_from([*HOSTS, "*.a.test", "*.x.a.test"]),
    st.sampled_from(["", ":*", ":8080"]),
) | st.just("*")
KEYS = st.sampled_from(["allow", "trust.high", "trust.medium", "trust.low", "trust.untrusted"])
TEXTS = st.dictionaries(KEYS, st.lists(PATTERNS, max_size=3)).map(
    lambda keys: "\n".join(f"{key} = {patterns}" for key, patterns in keys.items())
)


@given(TEXTS, TEXTS)
def test_no_origin_is_allowed_or_trusted_beyond_the_gateway(gateways, tasks):
    base = parse_policy(gateways)
    policy = own_policy(tasks, base)
    hosts = [*HOSTS, "z.a.test", "z.x.a.test", "b.test"]
    for origin in (origin_of(f"{s}://{h}{p}") for s in ("http", "https") for h in hosts for p in ("", ":8080", ":9")):
        assert policy.trust.level(origin) <= base.trust.level(origin)
        assert base.allowed_origins.match(origin) or not policy.allowed_origins.match(origin)
