"""Fetches the intermediate certificates that a server leaves out, from the addresses that its certificate names."""

import asyncio
import contextlib
from urllib.parse import urljoin

from cryptography import x509
from cryptography.hazmat.primitives.serialization import pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

from plainview.policy import Decision, Request
from plainview.policy.decide import check_origin
from plainview.proxy.exchange import Exchange
from plainview.proxy.fetch import MAX_REDIRECTS, REDIRECTS, fetch
from plainview.proxy.mitm import tls_layer

_MAX_FETCHES = 5
_MAX_BYTES = 64 << 10
_SECONDS = 15
_FORMATS = (
    lambda data: [x509.load_der_x509_certificate(data)],
    pkcs7.load_der_pkcs7_certificates,
    x509.load_pem_x509_certificates,
)
_UNLISTED = Decision("allow", rule="issuer", reach="public")


class Issuers:
    def __init__(self) -> None:
        # A page's requests fail together, and share one search.
        self._searches: dict[tls_layer.Endpoint, asyncio.Task[None]] = {}

    async def find(self, exchange: Exchange) -> None:
        """Whether it found them shows when the origin is dialled again."""
        endpoint = exchange.request.origin.host, exchange.request.origin.port
        search = self._searches.get(endpoint)
        if not search:
            search = self._searches[endpoint] = asyncio.create_task(_search(exchange, endpoint))
            search.add_done_callback(lambda _: self._searches.pop(endpoint))
        await asyncio.shield(search)


async def _search(exchange: Exchange, endpoint: tls_layer.Endpoint) -> None:
    chain, tried = list(tls_layer.incomplete_chain(endpoint)), set[str]()
    with contextlib.suppress(TimeoutError, ValueError, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        async with asyncio.timeout(_SECONDS):
            while chain and (orphan := tls_layer.complete(endpoint, chain)) and len(tried) < _MAX_FETCHES:
                url = next((url for url in _issuer_urls(orphan) if url not in tried), None)
                if not url:
                    return
                tried.add(url)
                chain += _certificates_in(await _download(exchange, url))


def _issuer_urls(certificate: x509.Certificate) -> list[str]:
    return [
        entry.access_location.value
        for extension in certificate.extensions
        if isinstance(extension.value, x509.AuthorityInformationAccess)
        for entry in extension.value
        if entry.access_method == AuthorityInformationAccessOID.CA_ISSUERS
        and isinstance(entry.access_location, x509.UniformResourceIdentifier)
    ]


async def _download(page: Exchange, url: str) -> bytes:
    """The request holds nothing of the agent's, so it may go to any public address. A private one needs the policy."""
    for _ in range(MAX_REDIRECTS + 1):
        if not url.lower().startswith("http://"):
            break
        named = check_origin(page.policy, page.task, Request.to("GET", url, {"sec-fetch-dest": "empty"}))
        response = (await fetch(page, url, {"accept": "*/*"}, named if named.allowed else _UNLISTED)).flow.response
        if not response or response.status_code not in REDIRECTS:
            return response.raw_content or b"" if response and response.status_code == 200 else b""
        url = urljoin(url, response.headers.get("location", ""))
    return b""


def _certificates_in(data: bytes) -> list[x509.Certificate]:
    for load in _FORMATS if len(data) <= _MAX_BYTES else ():
        with contextlib.suppress(ValueError, x509.InvalidVersion):
            return load(data)
    return []
