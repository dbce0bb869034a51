"""Sites follow the Public Suffix List, whichever way a name is spelled."""

import pytest

from plainview.policy.urls.sites import has_public_suffix, registrable_domain, site_of


@pytest.mark.parametrize(
    ("host", "site", "registered"),
    [
        ("a.b.example.com", "example.com", "example.com"),
        ("a.example.co.uk", "example.co.uk", "example.co.uk"),
        ("a.someone.github.io", "someone.github.io", "github.io"),
        ("a.b.example.ck", "b.example.ck", "b.example.ck"),
        ("a.www.ck", "www.ck", "www.ck"),
        ("a.example.xn--55qx5d.cn", "example.xn--55qx5d.cn", "example.xn--55qx5d.cn"),
        ("a.example.xn--co-.uk", "xn--co-.uk", "xn--co-.uk"),
        ("a.xn--9999999.com", "xn--9999999.com", "xn--9999999.com"),
        ("a.example.test", "example.test", "example.test"),
        ("localhost", "localhost", None),
        ("127.0.0.1", "127.0.0.1", None),
    ],
)
def test_a_host_belongs_to_the_name_under_its_suffix(host, site, registered):
    assert (site_of(host), registrable_domain(host)) == (site, registered)


def test_only_a_name_under_a_listed_suffix_is_public():
    hosts = ["example.com", "example.xn--p1ai", "example.xn--com-", "example.test", "router.home.arpa", "com"]
    assert [host for host in hosts if has_public_suffix(host)] == hosts[:2]
