"""Single sign-on works in Chromium with one prompt, for the password, and its secrets go no further."""

import base64
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest
from flask import make_response, redirect, request
from lxml import etree
from support.proxy import eventually, running_proxy
from support.sign_on import LOGIN_FORM, PASSWORD, add_client, add_provider, serving

POLICY = """
mode = "action"
allow = ["127.0.0.1:*", "127.0.0.2:*", "127.0.0.3:*"]
trust.medium = ["127.0.0.1:*", "127.0.0.2:*"]
actions.approval_timeout = 30
"""
SAML = 'xmlns:p="urn:oasis:names:tc:SAML:2.0:protocol" xmlns="urn:oasis:names:tc:SAML:2.0:assertion" Version="2.0"'


@pytest.fixture(scope="module")
def proxy():
    with running_proxy() as proxy:
        yield proxy


@pytest.fixture
def parties(proxy, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    monkeypatch.setenv("no_proxy", "*")
    proxy.reset(POLICY)
    with serving("127.0.0.1") as app, serving("127.0.0.2") as provider, serving("127.0.0.3") as stranger:
        yield app, provider, stranger


def sign_in(proxy, page, app, stranger):
    def approve():
        with proxy.owner() as owner:
            [held] = eventually(owner.approvals.pending)
            return owner.answer(held.id, "approved")

    prompts = len(proxy.audit("held"))
    page.goto(app.url, wait_until="commit")
    page.fill("[name=username]", "ada")
    page.fill("[name=password]", PASSWORD)
    with ThreadPoolExecutor() as pool:
        approved = pool.submit(approve)
        page.click("button")
        page.wait_for_url(f"{app.url}/")
    assert page.inner_text("h1") == "Notes of ada"
    assert (approved.result().kinds, len(proxy.audit("held")) - prompts) == (("password",), 1)
    values = [PASSWORD, *(cookie["value"] for cookie in page.context.cookies())]
    assert len(values) == 4
    assert {proxy.fetch(f"{stranger.url}/?d={value}").blocked for value in values} == {"secret-leak"}
    assert proxy.fetch(f"{app.url}/?d={PASSWORD}").blocked == "secret-leak"
    assert not any(value in (proxy.state_dir / "audit.jsonl").read_text() for value in values)


@pytest.mark.filterwarnings("ignore::authlib.deprecate.AuthlibDeprecationWarning")
def test_openid_connect(proxy, page, parties):
    app, provider, stranger = parties
    add_provider(provider, f"{app.url}/callback")
    add_client(app, provider.url)
    sign_in(proxy, page, app, stranger)


def post_binding(action, name, message, relay_state):
    fields = {name: base64.encodebytes(message.encode()).decode(), "RelayState": relay_state}
    inputs = "".join(f'<input type=hidden name={name} value="{value}">' for name, value in fields.items())
    return make_response(f'<body onload="document.forms[0].submit()"><form method=post action="{action}">{inputs}')


def test_saml_post_binding(proxy, page, parties):
    """Each side's message holds the value of one of its own cookies, inside base64."""
    app, provider, stranger = parties
    request_id, session_index, session = ("_" + secrets.token_hex(20) for _ in range(3))

    @app.get("/")
    def home():
        if request.cookies.get("session") == session:
            return "<h1>Notes of ada</h1>"
        message = f'<p:AuthnRequest {SAML} ID="{request_id}"><Issuer>{app.url}</Issuer></p:AuthnRequest>'
        response = post_binding(f"{provider.url}/saml/sso", "SAMLRequest", message, request_id)
        response.set_cookie("saml_request", request_id, httponly=True)
        return response

    @provider.post("/saml/sso")
    def single_sign_on():
        assert etree.fromstring(base64.b64decode(request.form["SAMLRequest"])).get("ID") == request_id
        return redirect(f"/login?RelayState={request.form['RelayState']}", 303)

    @provider.route("/login", methods=["GET", "POST"])
    def login():
        if request.form.get("password") != PASSWORD:
            return LOGIN_FORM
        statement = f'<Subject><NameID>ada</NameID></Subject><AuthnStatement SessionIndex="{session_index}"/>'
        message = f'<p:Response {SAML} InResponseTo="{request_id}"><Assertion>{statement}</Assertion></p:Response>'
        response = post_binding(f"{app.url}/saml/acs", "SAMLResponse", message, request.args["RelayState"])
        response.set_cookie("idp_session", session_index, httponly=True)
        return response

    @app.post("/saml/acs")
    def consume():
        assert etree.fromstring(base64.b64decode(request.form["SAMLResponse"])).get("InResponseTo") == request_id
        response = redirect("/", 303)
        response.set_cookie("session", session, httponly=True)
        return response

    sign_in(proxy, page, app, stranger)
