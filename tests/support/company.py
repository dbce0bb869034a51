"""What a company's network has: a proxy that wants a password, and a CA."""

import contextlib
import datetime
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

AUTHORIZATION = b"Basic YWdlbnRzOmNvcnJlY3RAaG9yc2U="


class _Relay(socketserver.StreamRequestHandler):
    """One request or tunnel for each connection. Every name leads to 127.0.0.1."""

    def handle(self):
        method, target, version = self.rfile.readline().split()
        headers = list(iter(self.rfile.readline, b"\r\n"))
        self.server.asked.append(f"{method.decode()} {target.decode()}")
        if not any(AUTHORIZATION in line for line in headers) or target.endswith(b"/forbidden"):
            self.wfile.write(b"HTTP/1.1 407 No\r\nProxy-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n")
            return
        url = urlsplit(b"//" + target if method == b"CONNECT" else target)
        with socket.create_connection(("127.0.0.1", url.port)) as origin, contextlib.suppress(OSError):
            if method == b"CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                kept = b"".join(line for line in headers if not line.lower().startswith(b"proxy-"))
                origin.sendall(b"%s %s %s\r\n%s\r\n" % (method, url.path, version, kept))
            peer = {origin: self.connection, self.connection: origin}
            while data := (source := select.select(list(peer), [], [])[0][0]).recv(65536):
                peer[source].sendall(data)


@contextlib.contextmanager
def company_proxy():
    """Its `asked` has each request line."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.daemon_threads, server.asked = True, []
        server.url = f"http://agents:correct%40horse@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def make_ca(folder, name="company", *, is_ca=True, days=1):
    """The files of a certificate and of its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=9))
        .not_valid_after(now + datetime.timedelta(days=days))
        .add_extension(x509.BasicConstraints(is_ca, None), critical=True)
        .add_extension(x509.KeyUsage(*[False] * 5, True, True, False, False), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, files = serialization.Encoding.PEM, (folder / f"{name}.crt", folder / f"{name}.key")
    files[0].write_bytes(certificate.public_bytes(pem))
    files[1].write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return files
