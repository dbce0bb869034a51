"""A session's cookies go where a browser would send them."""

import pytest

from plainview.broker.cookies import parse_set_cookie
from plainview.policy import Request

PAGE = Request.to("GET", "https://www.example.test/app/home")
NAVIGATION = {"Accept": "text/html"}


@pytest.mark.parametrize(
    ("attributes", "url", "goes"),
    [
        ("", "https://www.example.test/app/other", True),
        ("", "https://www.example.test/application", False),
        ("Path=/", "https://sub.www.example.test/", False),
        ("path=/; DOMAIN=.Example.test", "https://api.example.test/", True),
        ("Path=/; Domain=example.test", "https://badexample.test/", False),
        ("Path=/; Secure", "http://www.example.test/", False),
    ],
)
def test_domain_path_and_secure(attributes, url, goes):
    cookie = parse_set_cookie(f"a=b; {attributes}", PAGE, 0)
    assert cookie.goes_with(Request.to("GET", url), cross_site=False) == goes


@pytest.mark.parametrize(("same_site", "goes"), [("Strict", [0, 0, 0]), ("", [1, 0, 0]), ("None", [1, 1, 1])])
def test_same_site(same_site, goes):
    cookie = parse_set_cookie(f"a=b; Secure; SameSite={same_site}", PAGE, 0)
    kinds = [("GET", NAVIGATION), ("POST", NAVIGATION), ("GET", {"Sec-Fetch-Dest": "iframe"})]
    assert [cookie.goes_with(Request.to(method, PAGE.url, sent), cross_site=True) for method, sent in kinds] == goes


@pytest.mark.parametrize(
    ("header", "is_kept"),
    [
        ("__Secure-a=b; Secure; Domain=example.test", True),
        ("__Secure-a=b", False),
        ("__Host-a=b; Secure; Path=/", True),
        ("__HOST-a=b; Path=/", False),
        ("__Host-a=b; Secure", False),
        ("__Host-a=b; Secure; Path=/app", False),
        ("__Host-a=b; Secure; Path=/; Domain=www.example.test", False),
        ("a=b; SameSite=None", False),
    ],
)
def test_a_prefix_or_same_site_none_needs_its_attributes(header, is_kept):
    assert bool(parse_set_cookie(header, PAGE, 0)) == is_kept


@pytest.mark.parametrize(
    ("url", "header", "is_kept"),
    [
        ("http://www.example.test/", "b=1; Secure", False),
        ("http://localhost/", "b=1; Secure", True),
        ("http://www.example.test/", "a=1; Path=/app", False),
        ("http://www.example.test/", "a=; Path=/app; Max-Age=0", False),
        ("http://api.example.test/", "a=1; Path=/app/home; Domain=example.test", False),
        ("http://api.example.test/", "a=1; Path=/app", True),
        ("http://www.example.test/", "a=1; Path=/", True),
        ("https://www.example.test/", "a=1; Path=/app", True),
    ],
)
def test_plain_http_leaves_secure_cookies_alone(url, header, is_kept):
    jar = [parse_set_cookie("a=b; Secure", PAGE, 0)]
    assert bool(parse_set_cookie(header, Request.to("GET", url), 0, jar)) == is_kept


@pytest.mark.parametrize("domain", ["test", "other.test", "api.example.test"])
def test_a_foreign_domain_is_ignored(domain):
    assert parse_set_cookie(f"a=b; Domain={domain}", PAGE, 0) is None


@pytest.mark.parametrize(
    ("attributes", "expires"),
    [
        ("Expires=Thu, 01-Jan-1970 00:00:09 GMT", 9),
        ("Max-Age=5; Expires=Thu, 01 Jan 1970 00:00:09 GMT", 105),
        ("Expires=soon", None),
    ],
)
def test_expiry(attributes, expires):
    assert parse_set_cookie(f"a=b; {attributes}", PAGE, 100).expires == expires


@pytest.mark.parametrize(
    ("header", "is_private", "is_secret"),
    [
        ("sessionid=9f8e7d6c5b4a3f2e; HttpOnly", True, True),
        ("PHPSESSID=9f8e7d6c5b4a3f2e", True, True),
        ("csrftoken=9f8e7d6c5b4a3f2e", False, False),
        ("_csrf_token=9f8e7d6c5b4a3f2e; HttpOnly", True, False),
        ("account=0b5f3c1e-8a77-4a2e-9c55-1f2e3d4c5b6a; HttpOnly", True, False),
        ("login=ann.reed@example.test; HttpOnly", True, False),
    ],
)
def test_what_is_kept_from_the_agent_and_what_is_scrubbed(header, is_private, is_secret):
    cookie = parse_set_cookie(header, PAGE, 0)
    assert (cookie.is_private, cookie.is_secret) == (is_private, is_secret)
