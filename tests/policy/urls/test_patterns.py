import pytest

from plainview.policy.origins import origin_of
from plainview.policy.urls.patterns import OriginList, OriginPattern


@pytest.mark.parametrize(
    ("pattern", "url", "matches"),
    [
        ("HTTPS://Shop.Example/", "https://shop.example", True),
        ("https://shop.example", "http://shop.example", False),
        ("https://shop.example", "https://shop.example:8443", False),
        ("https://shop.example", "https://www.shop.example", False),
        ("shop.example", "https://shop.example", True),
        ("shop.example", "http://shop.example", True),
        ("shop.example", "http://shop.example:443", False),
        ("shop.example:8080", "http://shop.example:8080", True),
        ("shop.example:*", "https://shop.example:9", True),
        ("wss://shop.example", "https://shop.example", True),
        ("*.example.org", "https://a.b.example.org", True),
        ("*.example.org", "https://example.org", False),
        ("*.example.org", "https://badexample.org", False),
        ("*.example.org", "https://a.example.org.evil.test", False),
        ("*", "http://anything.test:81", True),
        ("https://*", "http://anything.test", False),
        ("http://[::1]:8000", "http://[0::1]:8000", True),
    ],
)
def test_matching(pattern, url, matches):
    assert bool(OriginList([pattern]).match(origin_of(url))) == matches


def test_the_most_specific_pattern_is_reported():
    patterns = OriginList(["*", "*.example.org", "wiki.example.org"])
    reaches = [
        patterns.match(origin_of(f"https://{host}")).reach for host in ("wiki.example.org", "a.example.org", "b")
    ]
    assert reaches == ["host", "subdomains", "public"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("https://shop.example/cart", "write 'https://shop.example'"),
        ("ftp://shop.example", "scheme"),
        ("shop.*", "wildcard"),
        ("shop.example:99999", "out of range"),
        ("*.10.0.0.1", "no subdomains"),
        ("", "not a host"),
    ],
)
def test_a_wrong_pattern_names_its_cause(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        OriginPattern.parse(pattern)
