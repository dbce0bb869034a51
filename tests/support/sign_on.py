"""An OpenID Connect provider and client built on Authlib, each a Flask application on its own loopback address."""

import contextlib
import logging
import secrets
import threading
from types import SimpleNamespace

from authlib.integrations.flask_client import OAuth
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import ClientMixin, grants
from authlib.oidc.core import OpenIDCode, UserInfo
from flask import Flask, redirect, request, session
from joserfc.jwk import RSAKey
from werkzeug.serving import make_server

PASSWORD = "plum-tree-9-lantern"
LOGIN_FORM = "<form method=post><input name=username><input name=password type=password><button>Sign in</button></form>"


@contextlib.contextmanager
def serving(address):
    """A Flask application that is already listening, with its origin as `url`."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = Flask(address)
    app.secret_key = secrets.token_hex()
    server = make_server(address, 0, app, threaded=True)
    app.url = f"http://{address}:{server.port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield app
    finally:
        server.shutdown()
        server.server_close()


class _Client(ClientMixin):
    def __init__(self, callback):
        self.callback = callback

    def get_client_id(self):
        return "notes"

    def get_allowed_scope(self, scope):
        return scope

    def check_redirect_uri(self, redirect_uri):
        return redirect_uri == self.callback

    def check_client_secret(self, client_secret):
        return client_secret == "notes-secret"

    def check_endpoint_auth_method(self, method, endpoint):
        return method == "client_secret_basic"

    def check_response_type(self, response_type):
        return response_type == "code"

    def check_grant_type(self, grant_type):
        return grant_type == "authorization_code"


def _grant(codes):
    class Grant(grants.AuthorizationCodeGrant):
        def save_authorization_code(self, code, asked):
            data = asked.payload.data
            codes[code] = SimpleNamespace(
                user=asked.user,
                get_redirect_uri=lambda: data["redirect_uri"],
                get_scope=lambda: data["scope"],
                get_nonce=lambda: data["nonce"],
                **dict.fromkeys(("get_auth_time", "get_acr", "get_amr"), lambda: None),
            )

        def query_authorization_code(self, code, client):
            return codes.get(code)

        def delete_authorization_code(self, authorization_code):
            codes.clear()

        def authenticate_user(self, authorization_code):
            return authorization_code.user

    return Grant


def add_provider(app, callback):
    key = RSAKey.generate_key(2048, auto_kid=True)

    class OpenID(OpenIDCode):
        def exists_nonce(self, nonce, asked):
            return False

        def resolve_client_private_key(self, client):
            return key

        def get_client_claims(self, client):
            return {"iss": app.url, "aud": ["notes"]}

        def generate_user_info(self, user, scope):
            return UserInfo(sub=user)

    server = AuthorizationServer(app, query_client=lambda _: _Client(callback), save_token=lambda *_: None)
    server.register_grant(_grant({}), [OpenID(require_nonce=True)])

    @app.route("/login", methods=["GET", "POST"])
    def login():
        if request.form.get("password") != PASSWORD:
            return LOGIN_FORM
        session["user"] = request.form["username"]
        return redirect(request.args["next"])

    @app.get("/authorize")
    def authorize():
        if "user" not in session:
            return redirect(app.url_for("login", next=request.url))
        grant = server.get_consent_grant(end_user=session["user"])
        return server.create_authorization_response(grant=grant, grant_user=session["user"])

    app.post("/token", endpoint="token")(lambda: server.create_token_response())
    app.get("/keys", endpoint="keys")(lambda: {"keys": [key.as_dict(private=False)]})


def add_client(app, provider):
    """Besides Authlib's own session, it keeps the state in a cookie of its own, as many clients do."""
    client = OAuth(app).register(
        "provider",
        client_id="notes",
        client_secret="notes-secret",
        authorize_url=f"{provider}/authorize",
        access_token_url=f"{provider}/token",
        jwks_uri=f"{provider}/keys",
        issuer=provider,
        client_kwargs={"scope": "openid"},
    )

    @app.get("/")
    def home():
        if "user" in session:
            return f"<h1>Notes of {session['user']}</h1>"
        state = secrets.token_urlsafe(24)
        response = client.authorize_redirect(f"{app.url}/callback", state=state)
        response.set_cookie("oauth_state", state, httponly=True)
        return response

    @app.get("/callback")
    def callback():
        session["user"] = client.authorize_access_token()["userinfo"]["sub"]
        return redirect("/")
