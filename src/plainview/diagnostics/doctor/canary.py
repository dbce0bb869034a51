"""Proof that traffic passes through the proxy: two HTTPS sites on loopback, of which one is allowed."""

import contextlib
import datetime
import logging
import secrets
import ssl
import tempfile
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import Page

from plainview.browser.chromium import SandboxError
from plainview.browser.sessions import launch
from plainview.diagnostics.doctor.check import Check
from plainview.diagnostics.loopback_site import LoopbackSite, serve_site
from plainview.errors import PlainviewError

_LOOPBACK = "127.0.0.1"
_LOAD_MILLISECONDS = 90_000
_UNROUTED = "Look for a wrapper script or a managed policy that sets Chromium's proxy, and try another Chromium."


def check_traffic(state_dir: Path, sandbox: bool) -> list[Check]:
    """The sandbox and the canary. It uses the owner's CA, and leaves their tasks and audit log alone."""
    logging.getLogger("plainview.browser").setLevel(logging.ERROR)  # The report tells of the sandbox.
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="plainview-doctor-")))
        (folder / "ca").mkdir()
        for file in (state_dir.expanduser().absolute() / "ca").glob("*-ca*.pem"):
            (folder / "ca" / file.name).symlink_to(file)
        certificate, tls = _certificate(folder)
        allowed, refused = stack.enter_context(serve_site(tls)), stack.enter_context(serve_site(tls))
        try:
            session = stack.enter_context(
                launch(allow=[allowed.url], state_dir=folder, upstream_ca=certificate, headless=True, sandbox=sandbox)
            )
        except SandboxError as error:
            cause, _, remedy = str(error).partition("; ")
            return [Check("sandbox", "failed", cause, remedy), Check("canary", "skipped", "it needs the browser")]
        except (PlainviewError, PlaywrightError) as error:
            remedy = "Run `plainview browser` for the whole message, or set PLAINVIEW_CHROMIUM to another browser."
            return [Check("sandbox", "skipped", "it needs the browser"), Check("canary", "failed", str(error), remedy)]
        # The browser's own context trusts nothing but the CA, where the session's ignores certificates.
        assert session.context.browser
        page = session.context.browser.contexts[0].new_page()
        return [_sandbox(session.browser.sandboxed, sandbox), _visit(page, allowed, refused)]


def _sandbox(is_on: bool, wanted: bool) -> Check:
    if is_on:
        return Check("sandbox", "ok", "Chromium started with its sandbox")
    if wanted:
        return Check("sandbox", "warning", "it is off, because it can't run as root", "Run as an ordinary user.")
    return Check("sandbox", "warning", "it is off, as you asked", "Leave out --no-sandbox.")


def _visit(page: Page, allowed: LoopbackSite, refused: LoopbackSite) -> Check:
    shown, hidden = secrets.token_hex(8), secrets.token_hex(8)
    allowed.pages["/"] = f"<p>{shown}</p><p hidden>No person would see these words: {hidden}</p>".encode()
    try:
        response = page.goto(allowed.url, timeout=_LOAD_MILLISECONDS)
        markup = page.content()
        refusal = page.goto(refused.url, timeout=_LOAD_MILLISECONDS)
    except PlaywrightError as error:
        return Check("canary", "failed", f"a page on loopback did not load: {error.message.splitlines()[0]}", _UNROUTED)
    if not (response and "plainview-risk" in response.headers and shown in markup):
        return Check("canary", "failed", "an allowed page did not come through the proxy", _UNROUTED)
    if hidden in markup:
        return Check("canary", "failed", "hidden text reached the browser", "Install plainview again.")
    if refused.accepted or not (refusal and "plainview-blocked" in refusal.headers):
        return Check("canary", "failed", "a site that is not allowed was reached", _UNROUTED)
    return Check(
        "canary", "ok", "over HTTPS, hidden text was withheld, and a site that is not allowed got no connection"
    )


def _certificate(folder: Path) -> tuple[Path, ssl.SSLContext]:
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=plainview canary")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(_LOOPBACK))]), False)
    pem, file = serialization.Encoding.PEM, folder / "canary.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    return file, tls
