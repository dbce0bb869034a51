"""A placeholder is swapped where it stands for a password, and nowhere that an origin might publish."""

import json
from urllib.parse import parse_qs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainview.policy.actions.login_form import is_brokered_login, swap_placeholders
from plainview.policy.config.credentials import Credential
from plainview.policy.request import Request

FORM, JSON = "application/x-www-form-urlencoded", "application/json; charset=UTF-8"
MULTIPART = "multipart/form-data; boundary=cut"
CREDENTIAL = Credential(origin="shop.example.test", from_env="X", placeholder="{{PW}}")


def post(body, content_type=FORM, path="/login", method="POST"):
    return Request.to(method, f"https://shop.example.test{path}", {"Content-Type": content_type}, body.encode())


def swapped(request, secret="s3cret", credential=CREDENTIAL):
    return swap_placeholders(request, [(credential, secret)]).decode()


def parts(*fields):
    each = (f"--cut\r\nContent-Disposition: form-data; {names}\r\n\r\n{value}\r\n" for names, value in fields)
    return "".join(each) + "--cut--\r\n"


def graphql(query):
    return json.dumps({"query": query, "variables": {"password": "{{PW}}"}})


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        *(
            (f"a=%7e&{name}={{{{PW}}}}&b", FORM)
            for name in ("password", "user%5Bpassword%5D", "Passwd", "pwd", "j_pass")
        ),
        ('{ "user": {"name":"a\\"", "userPassword" : "{{PW}}"}, "n": 1.50}', JSON),
        (graphql("mutation ($password: String!) { login(password: $password) }"), JSON),
        (parts(('name="user"', "ann"), ('name="password"', "{{PW}}")), MULTIPART),
        (parts(('name="password"', "{{PW}}")), MULTIPART),
    ],
)
def test_only_the_password_changes(body, content_type):
    assert swapped(post(body, content_type)) == body.replace("{{PW}}", "s3cret")
    assert is_brokered_login([CREDENTIAL], "task", post(body, content_type))


@pytest.mark.parametrize(
    "request_",
    [
        post("comment={{PW}}"),
        post("password_hint={{PW}}&bypass={{PW}}&passenger={{PW}}"),
        post("password=my+{{PW}}"),
        post("comment=see;password={{PW}}"),
        post("password={{PW}}", method="PUT"),
        post("password={{PW}}", "text/plain"),
        post("password={{PW}}", f"{FORM}, text/plain"),
        post('{"comment": "&password={{PW}}&"}'),
        post(json.dumps({"comment": '"password": "{{PW}}"'}), JSON),
        post('{"comment": \'x\', "password": "{{PW}}"}', JSON),
        post(graphql("mutation ($password: String!) { comment(body: $password) }"), JSON),
        post(graphql("mutation ($password: String!) { comment(body: #password:\n $password) }"), JSON),
        post(parts(('name="password"; filename="a.txt"', "{{PW}}")), MULTIPART),
        post(parts(('name="password"; name="comment"', "{{PW}}")), MULTIPART),
        post(parts(('name="password"', "{{PW}}")), f"{MULTIPART}; boundary=other"),
    ],
    ids=lambda request: request.body[:50].decode(),
)
def test_nothing_else_gets_the_secret(request_):
    assert swapped(request_) == request_.body.decode()
    assert not is_brokered_login([CREDENTIAL], "task", request_)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/login", "password={{PW}}&password_new=other"),
        ("/login", "password={{PW}}&new=other"),
        ("/login", "new_password={{PW}}"),
        ("/users", "password1={{PW}}&password2={{PW}}"),
        ("/account/password", "password={{PW}}&to=other"),
        ("/auth/changePassword", "password={{PW}}&to=other"),
    ],
)
def test_setting_a_password_is_no_login(path, body):
    assert not is_brokered_login([CREDENTIAL], "task", post(body, path=path))


def test_a_policy_can_name_the_field():
    credential = Credential(origin="shop.example.test", from_env="X", placeholder="{{PW}}", field="pin")
    assert swapped(post("pin={{PW}}&password={{PW}}"), credential=credential) == "pin=s3cret&password={{PW}}"


@given(st.text(min_size=1))
def test_any_secret_arrives_as_it_is(secret):
    assert parse_qs(swapped(post("password=%7B%7BPW%7D%7D&a=b"), secret)) == {"password": [secret], "a": ["b"]}
    assert json.loads(swapped(post('{"password": "{{PW}}"}', JSON), secret)) == {"password": secret}
