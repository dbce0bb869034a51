import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainview.policy.origins import Origin, canonical_host, origin_of, split_url


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("Shop.Example.", "shop.example"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("ｓｈｏｐ。example", "shop.example"),
        ("faß.example", "xn--fa-hia.example"),
        ("%73hop.example", "shop.example"),
        ("2130706433", "127.0.0.1"),
        ("127.1", "127.0.0.1"),
        ("0x7f.0.0.01", "127.0.0.1"),
        ("[0:0::1]", "::1"),
    ],
)
def test_a_host_has_one_spelling(typed, canonical):
    assert canonical_host(typed) == canonical


@pytest.mark.parametrize("host", ["", "a b", "a..b", "a/b", "1.2.3.4.5", "256.1.1.1", "08.1", "shop.7", "fe80::1%eth0"])
def test_what_is_no_host_is_refused(host):
    with pytest.raises(ValueError):
        canonical_host(host)


@pytest.mark.parametrize(
    ("url", "origin", "target"),
    [
        ("HTTPS://Shop.Example", "https://shop.example", "/"),
        ("https://shop.example:443?q=1#top", "https://shop.example", "/?q=1"),
        ("wss://shop.example:8443/live", "https://shop.example:8443", "/live"),
        ("http://shop.example@other.example/", "http://other.example", "/"),
        ("http://other.example\\@shop.example/", "http://other.example", "/@shop.example/"),
    ],
)
def test_urls_split_as_in_a_browser(url, origin, target):
    assert tuple(map(str, split_url(url))) == (origin, target)


@given(st.text("ab01.:@[]/\\%x-é", max_size=20))
def test_an_origin_reads_back_as_itself(rest):
    origin = origin_of("http://" + rest)
    assert origin is None or (isinstance(origin, Origin) and origin_of(str(origin)) == origin)
