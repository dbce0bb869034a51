"""A server that leaves out its intermediate certificates."""

import datetime
import ssl
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, pkcs7
from support.proxy import running_proxy
from support.site import Site


class Holder:
    """A CA, or with `address` a server. `issuer_url` is where its certificate says that its issuer's is."""

    def __init__(self, name, issuer=None, issuer_url=None, address=None):
        self.key, self.name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
        issuer, now, day = issuer or self, datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(issuer.name, self.name, self.key.public_key(), serial, now - day, now + day)
        builder = builder.add_extension(x509.BasicConstraints(not address, None), True)
        if address:
            builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]), False)
        if issuer_url:
            method, place = x509.AuthorityInformationAccessOID.CA_ISSUERS, x509.UniformResourceIdentifier(issuer_url)
            builder = builder.add_extension(
                x509.AuthorityInformationAccess([x509.AccessDescription(method, place)]), False
            )
        self.certificate = builder.sign(issuer.key, hashes.SHA256())
        self.der, self.pem = (self.certificate.public_bytes(form) for form in (Encoding.DER, Encoding.PEM))


ROOT = Holder("Root")
MIDDLE = Holder("Middle", ROOT)


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    (roots := tmp_path_factory.mktemp("roots") / "root.pem").write_bytes(ROOT.pem)
    with running_proxy("127.0.0.1:*", policy='actions.reads = ["127.0.0.1:*/search"]', upstream_ca=roots) as proxy:
        yield proxy


@pytest.fixture
def shop(tmp_path):
    def serving(issuer, issuer_url, address="127.0.0.1"):
        own = Holder("shop", issuer, issuer_url, address)
        (file := tmp_path / "shop.pem").write_bytes(
            own.pem + own.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        site = Site(tls=context)
        site.serve("/", "<p>Opening hours")
        return site

    return serving


@pytest.mark.parametrize(
    "body",
    [MIDDLE.der, MIDDLE.pem, pkcs7.serialize_certificates([ROOT.certificate, MIDDLE.certificate], Encoding.DER)],
    ids=["der", "pem", "pkcs7"],
)
def test_the_intermediate_is_fetched_once_and_logged(proxy, site, shop, body):
    url = site.serve("/middle.cer", body)
    with shop(MIDDLE, url) as secure:
        assert all("Opening hours" in proxy.fetch(secure.url + "/", headers={"Cookie": "a=b"}).text for _ in range(2))
    [asked] = site.received
    assert "Cookie" not in asked.headers and url in [entry["url"] for entry in proxy.audit("fetch")]


def test_two_are_fetched_through_a_redirect_and_the_body_is_sent_once(proxy, site, shop):
    lower = Holder("Lower", MIDDLE, site.serve("/middle.cer", MIDDLE.der))
    moved = site.serve("/old.cer", b"", {"Location": site.serve("/lower.cer", lower.der)}, 301)
    with shop(lower, moved) as secure:
        assert proxy.fetch(secure.serve("/search", "<p>Kettles"), "POST", b"q=kettle").status == 200
    assert [request.body for request in secure.received] == [b"q=kettle"]


def test_chromium_loads_it_over_http2(page, site, shop):
    with shop(MIDDLE, site.serve("/middle.cer", MIDDLE.der)) as secure:
        page.goto(secure.url)
        assert page.inner_text("body") == "Opening hours"


def test_an_address_that_the_policy_does_not_name_is_not_asked(proxy, other_site, shop):
    with shop(MIDDLE, other_site.serve("/middle.cer", MIDDLE.der)) as secure:
        reply = proxy.fetch(secure.url + "/")
    assert (reply.status, other_site.connections) == (502, 0) and "only if the policy names it" in reply.text
    assert proxy.audit("fetch")[-1]["rule"] == "addresses"


@pytest.mark.parametrize("fault", ["own root", "wrong name", "not a CA", "junk"])
def test_what_is_fetched_is_not_trusted(proxy, site, shop, fault):
    issuer = {"own root": Holder("Other"), "not a CA": Holder("Server", ROOT, address="127.0.0.9")}.get(fault, MIDDLE)
    url = site.serve("/issuer.cer", b"junk" if fault == "junk" else issuer.der)
    with shop(issuer, url, "127.0.0.9" if fault == "wrong name" else "127.0.0.1") as secure:
        reply = proxy.fetch(secure.url + "/")
    assert (reply.status, secure.received, len(site.received)) == (502, [], 1)
