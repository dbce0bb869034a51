"""Lets TLS to an origin succeed where Chromium's does.

Chromium fetches an intermediate certificate that a server leaves out, and connects to a server that does not signal
secure renegotiation. OpenSSL does neither.
"""

from collections.abc import Sequence
from functools import lru_cache

import certifi
from cachetools import LRUCache
from cryptography.x509 import Certificate
from mitmproxy import ctx
from mitmproxy.connection import Server
from mitmproxy.net.tls import OP_LEGACY_SERVER_CONNECT
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.tls import ServerTLSLayer
from OpenSSL import SSL, crypto

NO_ISSUER = "Certificate verify failed: unable to get local issuer certificate"
_REMEMBERED_ORIGINS = 512
_NO_LOCAL_ISSUER = 20

type Endpoint = tuple[str, int]

# What each server last sent that could not be verified, and the intermediates that complete it.
_incomplete: LRUCache[Endpoint, list[Certificate]] = LRUCache(_REMEMBERED_ORIGINS)
_completions: LRUCache[Endpoint, tuple[Certificate, ...]] = LRUCache(_REMEMBERED_ORIGINS)

_start_tls = ServerTLSLayer.start_tls
_on_handshake_error = ServerTLSLayer.on_handshake_error


def start_tls(layer: ServerTLSLayer) -> CommandGenerator[None]:
    yield from _start_tls(layer)
    if layer.tls:
        # The attack on the old renegotiation is on a server, which no client can guard it against.
        layer.tls.set_options(OP_LEGACY_SERVER_CONNECT)
        if intermediates := _completions.get(_endpoint(layer)):
            layer.tls.set_context(_context_with(intermediates))


def on_handshake_error(layer: ServerTLSLayer, error: str) -> CommandGenerator[None]:
    if error == NO_ISSUER and (chain := layer.tls.get_peer_cert_chain(as_cryptography=True)):
        _incomplete[_endpoint(layer)] = chain
    return _on_handshake_error(layer, error)


def incomplete_chain(endpoint: Endpoint) -> list[Certificate]:
    """The server's own certificate comes first."""
    return _incomplete.get(endpoint, [])


def complete(endpoint: Endpoint, chain: Sequence[Certificate]) -> Certificate | None:
    """None if the chain now leads to a trusted root, and else the certificate whose issuer is still missing.

    Only then are its intermediates used, for this server alone. Raises ValueError if the chain is not valid.
    """
    leaf, *others = map(crypto.X509.from_cryptography, chain)
    try:
        verified = crypto.X509StoreContext(_roots(), leaf, others).get_verified_chain()
    except crypto.X509StoreContextError as error:
        if error.errors[0] == _NO_LOCAL_ISSUER:
            return error.certificate.to_cryptography()
        raise ValueError(error.errors[2]) from None
    _completions[endpoint] = tuple(certificate.to_cryptography() for certificate in verified[1:-1])
    return None


def _endpoint(layer: ServerTLSLayer) -> Endpoint:
    assert isinstance(layer.conn, Server) and layer.conn.address
    return layer.conn.address[:2]


def _trusted() -> tuple[str | None, str | None]:
    """The file and the folder of roots, as mitmproxy chooses them."""
    file, folder = ctx.options.ssl_verify_upstream_trusted_ca, ctx.options.ssl_verify_upstream_trusted_confdir
    return (file, folder) if file or folder else (certifi.where(), None)


@lru_cache(maxsize=1)
def _roots() -> crypto.X509Store:
    store = crypto.X509Store()
    store.load_locations(*_trusted())
    return store


@lru_cache(maxsize=16)
def _context_with(intermediates: tuple[Certificate, ...]) -> SSL.Context:
    """pyOpenSSL has no place for untrusted certificates. In the store they still need a root above them."""
    context = SSL.Context(SSL.TLS_CLIENT_METHOD)
    context.load_verify_locations(*_trusted())
    store = context.get_cert_store()
    assert store
    for certificate in intermediates:
        store.add_cert(crypto.X509.from_cryptography(certificate))
    return context
