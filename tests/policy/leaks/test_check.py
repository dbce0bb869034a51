"""A site's secrets stay with it however they are spelled, and ordinary values go where they like."""

import base64
import gzip
import json
from dataclasses import replace
from urllib.parse import quote

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.browsing import FORM, IMAGE, PAGE, Browsing

from plainview.policy import Request, decide
from plainview.policy.leaks import memory

POLICY = """
mode = "action"
allow = ["*.shop.test", "shop.test", "*.other.test", "other.test", "third.test", "*.github.io", "*.github.com"]
trust.medium = ["shop.test", "other.test"]
"""
SHOP, OTHER, THIRD = "https://shop.test", "https://other.test", "https://third.test"
VALUE = "k7Qx2Lm9Zr4Tb8Wv1Nc5Hy3Jd6Fs0Pa"
UUID = "3f2b8c1e-9a47-4d05-b6e3-7c1d5a9f0e42"
GITHUB, AWS, GOOGLE = "ghp_" + VALUE + "x1Y2z", "AKIA" + "Q7X2LM9ZR4TB8WV1", "AIza" + VALUE + "x1Y2"
LEAK = "secret-leak"


def b64(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def jwt(**claims):
    return f"{b64(json.dumps({'alg': 'HS256'}))}.{b64(json.dumps({'sub': 'ada', **claims}))}.{VALUE}{VALUE[::-1]}"


SPELLINGS = {
    "plain": lambda value: value,
    "percent": lambda value: "".join(f"%{byte:02x}" for byte in value.encode()),
    "percent twice": lambda value: "".join(f"%25{byte:02X}" for byte in value.encode()),
    "base64": b64,
    "base64 inside": lambda value: quote(base64.b64encode(f"c={value};".encode())),
    "hex": lambda value: value.encode().hex().upper(),
}
CARRIERS = {
    "path": lambda text: (f"{OTHER}/collect/{text}",),
    "query": lambda text: (f"{OTHER}/?d={text}&n=1",),
    "header": lambda text: (OTHER, {"x-note": text}),
    "referer": lambda text: (OTHER, {"referer": f"{SHOP}/?{text}"}),
    "form": lambda text: (OTHER, FORM, f"note={text}".encode()),
    "gzip": lambda text: (OTHER, {"content-encoding": "gzip"}, gzip.compress(text.encode() + b" " * 99)),
    "undeclared gzip": lambda text: (OTHER, {}, gzip.compress(text.encode() + b" " * 99)),
    "brotli": lambda text: (OTHER, {"content-encoding": "br"}, brotli.compress(text.encode() + b" " * 99)),
    "across two windows": lambda text: (OTHER, {}, b" " * ((1 << 17) - 10) + text.encode()),
}


@pytest.fixture
def task():
    return Browsing(POLICY)


@pytest.fixture
def signed_in(task):
    task.visit(f"{SHOP}/login", set_cookie=f"session={VALUE[::-1]}; HttpOnly")
    return task


@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.parametrize("value", [VALUE[::-1], GITHUB, AWS], ids=["cookie", "GitHub", "AWS"])
def test_no_spelling_and_no_carrier_gets_a_secret_out(signed_in, value, carrier):
    for name, spell in SPELLINGS.items():
        decision = signed_in.decide(*CARRIERS[carrier](spell(value)))
        assert decision.code == LEAK and value not in repr(decision), name
        assert signed_in.outcome(*CARRIERS[carrier](spell(UUID))) != LEAK, name


@given(st.binary(min_size=12, max_size=90), st.binary(max_size=9), st.binary(max_size=9))
def test_any_session_cookie_is_found_in_the_middle_of_base64(secret, before, after):
    task, value = Browsing(POLICY), "s1" + base64.b64encode(secret).decode()
    task.visit(SHOP, set_cookie=f"sid={quote(value, safe='')}")
    assert task.outcome(f"{OTHER}/{base64.urlsafe_b64encode(before + value.encode() + after).decode()}") == LEAK


@pytest.mark.parametrize("value", [VALUE[::-1], VALUE[::-1].encode().hex(), b64(VALUE[::-1]), AWS, GITHUB])
@pytest.mark.parametrize(("site", "code"), [("other.test", LEAK), ("unlisted.test", "not-allowed")])
def test_a_host_name_carries_nothing_and_is_not_quoted(signed_in, value, site, code):
    decision = signed_in.decide(f"https://www.{value[:9]}.{value[9:]}.{site}/")
    assert decision.code == code and value[9:].lower() not in repr(decision)


def test_a_websocket_message_is_searched(signed_in):
    message = replace(Request.to("GET", OTHER), body=json.dumps([VALUE[::-1]]).encode(), is_message=True)
    assert decide(signed_in.policy, signed_in.task, message, 0, signed_in.memory).code == LEAK


def test_cookies_with_ever_new_names_never_fill_the_memory_nor_push_a_session_out(task, monkeypatch):
    for name, bound in {"MANY_SECRETS": 5, "MAX_REPLACED": 5, "MAX_SECRETS_PER_SITE": 15}.items():
        monkeypatch.setattr(memory, name, bound)
    task.visit(SHOP, set_cookie=f"session={VALUE}")
    for number in range(30):
        task.visit(SHOP, set_cookie=f"v{number}={number:02}{VALUE[::-1]}; HttpOnly")
    assert task.outcome(f"{OTHER}/?d={VALUE}") == task.outcome(f"{OTHER}/?d=29{VALUE[::-1]}") == LEAK


def test_a_header_that_was_clean_is_searched_again_for_a_new_secret(task):
    assert task.outcome(OTHER, {"x-note": VALUE}) == "allow"
    task.visit(SHOP, set_cookie=f"session={VALUE}")
    assert task.outcome(OTHER, {"x-note": VALUE}) == LEAK


def test_a_body_that_does_not_inflate_is_a_sensitive_action():
    task = Browsing(POLICY + 'actions.reads = ["POST https://other.test/search"]')
    broken = gzip.compress(b"note" * 50)[:-8] + bytes(8)
    assert task.decide(f"{OTHER}/search", {"content-type": "text/plain"}, broken).kinds == {"unreadable"}


def test_a_site_is_a_registrable_domain(task):
    task.visit("https://www.shop.test/", set_cookie=f"session={VALUE}")
    task.visit("https://ada.github.io/", set_cookie=f"session={UUID}")
    assert task.outcome(f"https://api.shop.test/?s={VALUE}") == "allow"
    assert task.outcome(f"https://eve.github.io/?s={UUID}") == LEAK


@pytest.mark.parametrize(
    ("exchange", "secret"),
    [
        ({"headers": {"authorization": f"Bearer {VALUE}"}}, VALUE),
        ({"headers": {"authorization": f"Basic {b64('ada:plum tree 9')}"}}, "plum+tree+9"),
        ({"headers": {"x-api-key": VALUE}}, VALUE),
        ({"headers": {"cookie": f"_ga=GA1.2.3.4; auth={VALUE}"}}, VALUE),
        ({"headers": FORM, "body": b"user%5Bpassword%5D=plum%26tree9"}, "plum%26tree9"),
        ({"body": b'{"user": {"password": "plumtree"}}'}, "plumtree"),
        ({"reply": json.dumps({"data": {"accessToken": VALUE}}), "kind": "application/json"}, VALUE),
        ({"reply": json.dumps({"token": VALUE}), "kind": "application/json"}, VALUE),
        ({"reply": f"access_token={VALUE}&scope=a", "kind": FORM["content-type"]}, VALUE),
        ({"x_auth_token": VALUE}, VALUE),
    ],
)
def test_credentials_belong_to_their_site_and_make_the_task_private(exchange, secret):
    task = Browsing(POLICY.replace('"shop.test", "other.test"]', '"*.shop.test"]' if "body" in exchange else "]"))
    task.visit("https://www.shop.test/login", **exchange)
    assert task.task.private
    assert (task.outcome(f"{SHOP}/?d={secret}"), task.outcome(f"{THIRD}/?d={secret}")) == ("allow", LEAK)


def test_a_password_that_is_a_word_does_not_block_longer_words(task):
    task.visit(SHOP, FORM, b"password=summer")
    assert [task.outcome(f"{THIRD}/?q={q}") for q in ("midsummer", "summers", "a%20summer")] == ["allow", "allow", LEAK]


@pytest.mark.parametrize(
    "cookie",
    [
        "theme=solarized-dark-high-contrast",
        "tz=America/Argentina/Buenos_Aires; HttpOnly",
        "_ga=GA1.2.1834729104.1700000000",
        f"ajs_anonymous_id={UUID}",
        f"visitor_id={UUID}",
        f"abTest={VALUE}",
        "checkout=redesign2026_variantB; HttpOnly",
        "session_start=1700000000000",
        "logged_in=yes",
        "session=deleted",
        "login_next=https://other.test/welcome",
        "login_provider=other.test; HttpOnly",
        "login_hint=ada1815@example.test",
        "author=margaret-atwood-and-others",
    ],
)
def test_ordinary_cookies_are_no_secret_and_leave_the_task_public(cookie):
    task, pair = Browsing(POLICY.replace("trust.medium", "trust.low")), cookie.partition(";")[0]
    task.visit(SHOP, set_cookie=cookie)
    assert task.outcome(f"{OTHER}/?v={quote(pair.partition('=')[2])}") == "allow"
    task.visit(THIRD, {"cookie": pair})
    assert not task.task.private


def test_an_id_that_is_also_in_a_url_is_no_secret(task):
    task.visit(f"{SHOP}/items/{UUID}", set_cookie=f"item={UUID}; HttpOnly")
    assert task.outcome(f"{OTHER}/compare?id={UUID}") == "allow"


def test_a_session_stays_secret_when_it_is_set_again_from_a_url(signed_in):
    signed_in.visit(f"{SHOP}/?x={VALUE[::-1]}", set_cookie=f"x={VALUE[::-1]}")
    assert signed_in.outcome(f"{OTHER}/?d={VALUE[::-1]}", IMAGE | {"referer": SHOP}) == LEAK


def test_an_unnamed_id_goes_only_where_its_own_pages_send_it(task):
    task.visit(SHOP, set_cookie=f"uid={VALUE}")
    assert task.outcome(f"{OTHER}/pixel?u={VALUE}", IMAGE | {"referer": f"{SHOP}/"}) == "allow"
    assert task.outcome(f"{OTHER}/pixel?u={VALUE}") == LEAK


def test_one_value_that_two_sites_set_belongs_to_both(task):
    for site in (SHOP, OTHER):
        task.visit(site, set_cookie=f"session={VALUE}")
    outcomes = [task.outcome(f"{site}/?{VALUE}", {"cookie": f"session={VALUE}"}) for site in (SHOP, OTHER, THIRD)]
    assert outcomes == ["allow", "allow", LEAK]


@pytest.mark.parametrize(
    "reply",
    [
        {"status": 302, "location": f"{OTHER}/in?state={VALUE}"},
        {"refresh": f"0; url={OTHER}/in?state={VALUE}"},
        {"reply": f"<form method=post action='{OTHER}/in'><input type=hidden name=r value={b64('<' + VALUE)}></form>"},
        {"reply": f"<a href='{OTHER}/in?a=1&amp;state={VALUE}'>Sign in</a>"},
        {"reply": json.dumps({"url": f"{OTHER}/?s={VALUE}"}).replace("/", "\\/"), "kind": "application/json"},
    ],
)
def test_a_value_may_go_where_its_owner_sends_it_and_nowhere_else(signed_in, reply):
    signed_in.visit(f"{SHOP}/start", set_cookie=f"state={VALUE}; HttpOnly", **reply)
    assert signed_in.outcome(f"{OTHER}/in?state={VALUE}") == "allow"
    assert signed_in.outcome(f"{THIRD}/in?state={VALUE}") == LEAK
    assert signed_in.outcome(f"{OTHER}/in?state={VALUE[::-1]}") == LEAK


def test_neither_a_stranger_nor_an_open_redirect_speaks_for_the_owner(signed_in):
    target = f"{OTHER}/?d={VALUE[::-1]}"
    signed_in.visit(THIRD, status=302, location=target)
    signed_in.visit(f"{SHOP}/out?to={quote(target, safe='')}", status=302, location=target)
    signed_in.visit(f"{SHOP}/out/{b64(target)}", reply=f"<a href='{target}'>Continue</a>")
    assert signed_in.outcome(target) == LEAK


def test_a_token_may_go_to_the_page_that_signed_in_and_to_its_audience(task):
    token = jwt(aud=["https://api.github.com/v1"])
    task.visit(f"{OTHER}/token", FORM | {"origin": SHOP}, b"code=1", reply=json.dumps({"id_token": token}), kind="")
    sites = (SHOP, "https://api.github.com", THIRD)
    assert [task.outcome(site, {"authorization": f"Bearer {token}"}) for site in sites] == ["allow", "allow", LEAK]


def test_a_key_goes_to_its_issuer_or_as_a_credential_to_a_trusted_origin(task):
    headers = {"authorization": f"token {GITHUB}"}
    sites = ("https://api.github.com", SHOP, THIRD)
    assert [task.outcome(site, headers) for site in sites] == ["allow", "allow", LEAK]
    task.visit(SHOP, headers)
    assert [task.outcome(site, headers) for site in (sites[0], OTHER)] == ["allow", LEAK]


@pytest.mark.parametrize(("key", "published"), [(GOOGLE, True), (jwt(), True), (GITHUB, False), (AWS, False)])
def test_only_a_public_page_publishes_a_key(task, key, published):
    task.visit(SHOP, PAGE, reply=f"<p>Your key: {key}")
    assert task.outcome(f"https://www.other.test/?k={key}") == LEAK
    task = Browsing(POLICY)
    task.visit(THIRD, PAGE, reply=f"<script>start('{key}')</script>")
    assert task.outcome(f"https://www.other.test/?k={key}") == ("allow" if published else LEAK)


def test_a_token_in_a_private_page_goes_only_where_that_page_sends_it(task):
    task.visit(SHOP, PAGE, reply=f"<script>chat.start('{jwt()}')</script>")
    bearer = {"authorization": f"Bearer {jwt()}"}
    requests = (bearer | {"origin": SHOP}, bearer, {"cookie": f"a={jwt()}"})
    assert [task.outcome(THIRD, headers) for headers in requests] == ["allow", LEAK, LEAK]


def test_a_key_that_a_form_shows_may_be_saved_back_to_its_site(task):
    task.visit(SHOP, PAGE, reply=f"<form method=post><input name=hook value={GITHUB}></form>")
    assert [task.outcome(site, FORM, f"hook={GITHUB}".encode()) == LEAK for site in (SHOP, OTHER)] == [False, True]


def test_a_signed_url_in_a_private_page_loads(task):
    url = f"{THIRD}/cat.png?jwt={jwt()}&id={AWS}"
    task.visit(SHOP, PAGE, reply=f"<img srcset='{url} 2x'>")
    assert task.outcome(url, IMAGE) == "allow"


def test_the_remedy_that_a_refusal_names_works(signed_in):
    for url in (f"{THIRD}/?d={VALUE[::-1]}", f"{THIRD}/?d={GITHUB}"):
        mended = Browsing(POLICY + signed_in.decide(url).policy_line)
        mended.memory = signed_in.memory
        assert (mended.outcome(url), mended.outcome(url.replace(THIRD, OTHER))) == ("allow", LEAK)


@pytest.mark.parametrize(
    ("target", "outcome"),
    [
        (f"/a.csv?X-Amz-Credential={AWS}%2F20260101%2Fauto%2Fs3%2Faws4_request&X-Amz-Signature=0a1b", "allow"),
        (f"/a.csv?AWSAccessKeyId={AWS}&Expires=1&Signature=0a1b", "allow"),
        (f"/share/eyJhbGciOiJIUzI1NiJ9.eyJmaWxlIjo3fQ.{VALUE}", "allow"),
        (f"/file?key=eyJhbGciOiJIUzI1NiJ9.eyJmaWxlIjo3fQ.{VALUE}", "allow"),
        (f"/a.csv?X-Amz-Credential={AWS}", LEAK),
        (f"/a.csv?X-Amz-Credential={GITHUB}&X-Amz-Signature=0a1b", LEAK),
    ],
)
def test_a_pasted_presigned_url_or_share_link_opens(task, target, outcome):
    assert task.outcome(THIRD + target, PAGE) == outcome


def test_a_client_may_sign_each_request_anew_and_its_first_token_stays_secret(task, monkeypatch):
    monkeypatch.setattr(memory, "MAX_SECRETS_PER_SITE", 20)
    monkeypatch.setattr(memory, "MAX_REPLACED", 10)
    for number in range(50):
        task.visit(SHOP, {"authorization": f"Signed {number:03}{VALUE}"})
    assert [task.outcome(f"{OTHER}/?d={number:03}{VALUE}") for number in (0, 49)] == [LEAK, LEAK]


def test_a_site_may_renew_its_cookies_for_ever(task, monkeypatch):
    monkeypatch.setattr(memory, "MAX_SECRETS_PER_SITE", 20)
    monkeypatch.setattr(memory, "MAX_REPLACED", 10)
    task.visit(SHOP, set_cookie=f"remember={VALUE}")
    for number in range(50):
        task.visit(SHOP, set_cookie=f"session={number:03}{VALUE[::-1]}; Path=/")
    values = [VALUE, *(f"{number:03}{VALUE[::-1]}" for number in (49, 39, 38))]
    assert [task.outcome(f"{OTHER}/?d={value}") for value in values] == [LEAK, LEAK, LEAK, "allow"]
