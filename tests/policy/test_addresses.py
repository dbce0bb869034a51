import pytest

from plainview.errors import PlainviewError
from plainview.policy.addresses import classify_address, refuse_address
from plainview.policy.config.loading import parse_policy
from plainview.policy.origins import Origin


@pytest.mark.parametrize(
    ("kind", "addresses"),
    [
        ("public", ["93.184.216.34", "2606:4700::1", "64:ff9b::5db8:d822"]),
        ("private", ["10.0.0.1", "192.168.1.1", "100.64.0.1", "fd12::1", "fec0::1", "2002:a00:1::", "::ffff:10.0.0.1"]),
        ("loopback", ["127.0.0.9", "::1", "0.0.0.0", "::", "::ffff:127.0.0.1", "64:ff9b::7f00:1"]),
        ("special", ["169.254.169.254", "168.63.129.16", "fd00:ec2::254", "fe80::1", "224.0.0.1", "::7f00:1"]),
    ],
)
def test_classification(kind, addresses):
    assert {classify_address(address) for address in addresses} == {kind}


@pytest.mark.parametrize(
    ("host", "reach", "address", "allowed"),
    [
        ("shop.example", "public", "93.184.216.34", True),
        ("shop.example", "public", "10.0.0.1", False),
        ("10.0.0.1", "public", "10.0.0.1", False),
        ("wiki.corp.example", "subdomains", "10.0.0.1", True),
        ("wiki.corp.example", "subdomains", "127.0.0.1", False),
        ("app.localhost", "subdomains", "127.0.0.1", True),
        ("localhost", "host", "127.0.0.1", True),
        ("shop.example", "host", "169.254.169.254", False),
        ("169.254.169.254", "host", "169.254.169.254", True),
    ],
)
def test_a_looser_pattern_reaches_fewer_addresses(host, reach, address, allowed):
    decision = refuse_address(Origin("https", host, 443), reach, address)
    assert (decision and decision.code) == (None if allowed else "not-allowed")


def test_the_refusal_of_a_fake_address_names_a_line_that_lifts_it():
    shop = Origin("https", "shop.example.com", 443)
    ranges = parse_policy(refuse_address(shop, "public", "198.18.0.7").policy_line).network.fake_ip_ranges
    assert refuse_address(shop, "public", "198.19.255.1", ranges) is None
    assert refuse_address(shop, "public", "10.0.0.1", ranges)
    assert refuse_address(Origin("http", "router.lan", 80), "public", "198.18.0.7", ranges)
    assert refuse_address(Origin("http", "198.18.0.7", 80), "public", "198.18.0.7", ranges)


def test_a_fake_range_opens_no_other_kind_of_address():
    assert refuse_address(Origin("https", "shop.example.com", 443), "public", "fd00:ec2::254", ["fc00::/7"])
    for text in ("0.0.0.0/0", "127.0.0.0/8", "169.254.0.0/16", "clash"):
        with pytest.raises(PlainviewError, match="fake_ip_ranges"):
            parse_policy(f'network.fake_ip_ranges = "{text}"')
