"""Every part of plainview agrees on what a name holds."""

import pytest
from support.browsing import FORM

from plainview.broker.cookies import Cookie
from plainview.policy import Policy, Request
from plainview.policy.actions.classify import classify
from plainview.policy.actions.login_form import swap_placeholders
from plainview.policy.config.credentials import Credential
from plainview.policy.explain.describe import describe
from plainview.policy.leaks import cookies
from plainview.policy.leaks.sign_in import credentials_in_fields
from plainview.secrets.redaction import Redactor

VALUE = "heron-lantern"


def treatments(name):
    request = Request.to("POST", "https://shop.example.test/enter", FORM, f"{name}={VALUE}".encode())
    credential = Credential(origin="shop.example.test", from_env="X", placeholder=VALUE)
    return {
        "brokered": swap_placeholders(request, [(credential, "real")]) != request.body,
        "held": "password" in classify(Policy().actions, request).sensitive,
        "kept with its site": list(credentials_in_fields(request)) == [(VALUE, "password")],
        "masked in a question": VALUE not in str(describe(request, frozenset())),
        "masked in the log": VALUE not in Redactor().text(f"/enter?{name}={VALUE}"),
    }


@pytest.mark.parametrize(
    "name", ["password", "psw", "password_input", "user[pass]", "txtPassword2", "loginpwd", "Kennwort", "pass_phrase"]
)
def test_a_password_is_one_to_every_rule(name):
    assert [rule for rule, applies in treatments(name).items() if not applies] == []


@pytest.mark.parametrize("name", ["passenger", "bypass", "boarding_pass", "compass"])
def test_a_name_that_only_resembles_one_is_none_to_any_rule(name):
    assert [rule for rule, applies in treatments(name).items() if applies] == []


@pytest.mark.parametrize("name", ["sessionid", "auth_token", "jwt", "connect.sid"])
def test_the_broker_keeps_from_the_browser_what_the_leak_check_calls_a_session(name):
    value = "k7Qx2Lm9Zr4Tb8Wv1Nc5"
    assert cookies.secrecy(cookies.Cookie(name, value), ()) == "cookie"
    assert Cookie(name=name, value=value, domain="shop.example.test").is_secret
