"""Paths in `allow`, `deny`, and the presets for registries."""

import gzip

import pytest

from plainview.errors import PlainviewError
from plainview.policy import Request, Task, decide
from plainview.policy.config.additions import with_additions
from plainview.policy.config.loading import parse_policy
from plainview.policy.config.task_policy import checked_own_policy, own_policy
from plainview.policy.parse.downloads import is_download

HOST = "https://code.example"
GRANT = f'grants = [{{origin = "{HOST}", refs = "agent/*"}}]'
POLICY = parse_policy(
    f'allow = ["{HOST}/acme/*", "{HOST}/ada/app.git", "*.docs.example:*"]\n'
    f'deny = ["code.example/acme/payroll", "inner.docs.example"]\n{GRANT}'
)


def get(url, policy=POLICY, **headers):
    return decide(policy, Task(id="t"), Request.to("GET", url, headers), 0)


@pytest.mark.parametrize(
    "path",
    ["/acme", "/acme/app.git/info/refs?service=x", "/acme/@scope%2fname", "/ada/app/issues", "/ada/app.git/HEAD"],
)
def test_a_path_allows_what_is_under_it(path):
    assert get(HOST + path).allowed


@pytest.mark.parametrize(
    "path",
    ["/", "/acme2", "/ada/apple", "/acme/../eve", "/acme/%2e%2e/eve", "/acme/..%2feve", "/acme%2fx", "/acme/..;/eve"],
)
def test_the_rest_of_the_origin_is_refused_despite_a_grant(path):
    assert get(HOST + path).code == "not-allowed"


def test_a_header_can_not_swap_the_path():
    assert not get(HOST + "/acme", **{"x-original-url": "/eve"}).allowed


def test_the_remedy_allows_one_more_repository():
    wider = with_additions(POLICY, (get(HOST + "/eve/tool.git/info/refs").policy_line,))
    assert get(HOST + "/eve/tool.git/info/refs", wider).allowed and not get(HOST + "/eve/other", wider).allowed


@pytest.mark.parametrize(
    "url",
    [
        *(f"{HOST}/acme/{rest}" for rest in ("payroll", "PayRoll.git/HEAD", "%70ayroll/x", "x/../payroll", "/payroll")),
        "https://inner.docs.example:8443/",
    ],
)
def test_deny_wins_in_any_spelling(url):
    decision = get(url)
    assert (decision.verdict, decision.rule[:5], decision.policy_line) == ("block", "deny:", "")


def test_denying_https_denies_plain_http_but_not_the_other_way_round():
    policy = parse_policy('allow = "*"\ndeny = ["https://a.example/x", "http://b.example"]')
    urls = ("http://a.example/x", "http://b.example/", "https://b.example/")
    assert [get(url, policy).allowed for url in urls] == [False, False, True]


@pytest.mark.parametrize(
    ("line", "cause"), [('allow = "*/x"', "named origin"), ('deny = "a.example/x*"', "whole segment")]
)
def test_a_path_that_would_not_do_what_it_says_is_an_error(line, cause):
    with pytest.raises(PlainviewError, match=cause):
        parse_policy(line)


def test_a_tasks_own_policy_keeps_deny_and_stays_within_the_paths():
    own = checked_own_policy(f'allow = ["{HOST}/acme"]\ndeny = ["{HOST}/acme/old"]\n{GRANT}', POLICY)
    assert [get(f"{HOST}/acme/{name}", own).allowed for name in ("app", "old", "payroll")] == [True, False, False]
    for wider in (f'allow = ["{HOST}"]', f'allow = ["{HOST}/ada"]', f'allow = ["{HOST}/*/app"]', GRANT):
        assert not get(HOST + "/ada/other", own_policy(wider, POLICY)).allowed
        with pytest.raises(PlainviewError, match="goes beyond"):
            checked_own_policy(wider, POLICY)


def test_npms_audit_is_a_read_and_publishing_is_not():
    policy, headers = parse_policy('presets = "npm"'), {"content-type": "application/json", "content-encoding": "gzip"}

    def code(method, path):
        request = Request.to(method, "https://registry.npmjs.org" + path, headers, gzip.compress(b'{"a":["1.0.0"]}'))
        return decide(policy, Task(id="t"), request, 0).code

    assert (code("POST", "/-/npm/v1/security/advisories/bulk"), code("PUT", "/tiny")) == ("", "read-only")


@pytest.mark.parametrize(
    ("agent", "path", "media", "expected"),
    [
        ("Apache-Maven/3.9.6 (Java 21)", "/a-1.jar", "application/java-archive", False),
        ("Gradle/8.5", "/a-1.jar", "application/octet-stream", False),
        ("Debian APT-HTTP/1.3 (2.6.1)", "/a_1_all.deb", "application/vnd.debian.binary-package", False),
        ("Go-http-client/2.0", "/a.example/b/@v/v1.0.0.zip", "application/zip", False),
        ("Go-http-client/2.0", "/a.zip", "application/zip", True),
        ("curl/8.5.0", "/a-1.jar", "application/java-archive", True),
        ("Apache-Maven/3.9.6", "/a.exe", "application/octet-stream", True),
    ],
)
def test_a_package_is_no_download_for_its_package_manager(agent, path, media, expected):
    request = Request.to("GET", HOST + path, {"user-agent": agent})
    assert is_download(request, {"content-type": media, "content-disposition": "attachment"}) == expected
