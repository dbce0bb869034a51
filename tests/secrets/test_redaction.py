"""Secrets and personal data go, wherever they stand; ordinary URLs and sentences stay exactly as they are."""

import base64
import secrets
from urllib.parse import quote

import pytest

from plainview.secrets import redaction
from plainview.secrets.redaction import Redactor

TOKEN = "q7Zr2LmX9vKp4TnB8wYc"
JWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("https://{}@shop.example/", "ann:p@ss"),
        ("redis://{}@127.0.0.1:6379", ":heron"),
        ("https://shop.example/?a=1&access_token={}&b=2", "heron"),
        ("https://shop.example/#id_token={}&token_type=Bearer", "heron"),
        ("https://shop.example/?apiKey={}", "heron"),
        ("https://shop.example/?API_KEY={}", "her%26on"),
        ("https://shop.example/?user%5Bpassword%5D={}", "heron"),
        ("https://shop.example/?password2={}&x=1", "it's-heron"),
        ("https://shop.example/?X-Amz-Signature={}", "0a1b2c"),
        ("https://shop.example/cb?code={}&lang=en", TOKEN),
        ("https://shop.example/cb?state={}", "9f86d081884c7d659a2feaa0c55ad015"),
        ("https://shop.example/a;jsessionid={}", "A1B2C3"),
        ("https://shop.example/?next=https%3A%2F%2Fa.example%2F%3Ftoken%3D{}%26x%3D1", "heron"),
        ("https://shop.example/reset-password/{}?lang=en", TOKEN),
        ("https://shop.example/reset/MQ/{}/", "c5p0ht-8f2a9c1d7e6b5a4f3c2d1e0f9a8b7c6d"),
        ("https://shop.example/invite/{}", "3f2b8c1e-7a4d-4e9b-b1c6-5d8e2f7a9c03"),
        ("https://hooks.slack.com/services/T01/B02/{}", TOKEN),
        ("https://api.telegram.org/bot{}/getMe", "123456789:" + TOKEN * 2),
        ("https://shop.example/x/{}/y", JWT),
        ("https://shop.example/?q=my%20{}", "ghp_" + "a1B2" * 9),
        ("Grüße, use {} now", "AKIA" + "A1B2" * 4),
        ("Send Authorization: Bearer {} along", "heron-lantern"),
        ("Cookie: {}", "a=heron; b=lantern"),
        ('{{"client_secret": "{}", "a": 1}}', "heron lantern"),
        ("The password: {} works", "hunter22"),
        ("Your password is {} now", "hunter22"),
        ("key {} end", "-----BEGIN RSA " + "PRIVATE KEY-----\nTUlJ\nQUJD\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_a_secret_goes_and_the_rest_stays(template, secret):
    assert Redactor().text(template.format(secret)) == template.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "http://127.0.0.1:43567/index.html",
        "http://[::1]:8080/?a=1&b=%20%zz#top",
        "https://212-555-0123.example:8443/",
        "https://192.168.100.200/4111111111111111",
        "https://code.example/ann/repo/commit/9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
        "https://code.example/ann/auth/commit/9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
        "https://shop.example/orders/3f2b8c1e-7a4d-4e9b-b1c6-5d8e2f7a9c03",
        "https://docs.example/document/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit",
        "https://shop.example/?state=CA&code=SUMMER2024&key=colour&author=ann&keyword=token&pageToken=Cg9x",
        "https://shop.example/?id=4111111111111111&t=1700000000000&q=iphone+15+128",
        "https://shop.example/?lat=51.5073509&lon=-0.1277583&date=2024-01-15T10:30:00+01:00",
        "https://shop.example/img/logo@2x.png",
        "https://cdn.example/react@18.2.0/umd/react.production.min.js",
        "https://social.example/@ann@other.example",
        "https://news.example/sk-hynix-reports-record-quarterly-profit-for-2024",
        "https://docs.example/auth/getting-started-with-oauth2-in-2024",
        "https://shop.example/login/assets/main.8f2a9c1d7e6b5a4f.js",
        "https://shop.example/wiki/Gr%C3%BC%C3%9Fe",
        'add allow = ["https://shop.example:8443"] to the policy',
        "The secret: butter. Basic information for the bearer of bad news. Your password is required.",
        "ISBN 978-3-16-148410-0, 1 000 000 000 visitors, version 10.0.19045.3803",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert Redactor().text(text) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Write to ann.lee+shop@example.test.", "Write to [mail]@example.test."),
        ("https://a.example/?to=ann%40example.test&x=1", "https://a.example/?to=[mail]%40example.test&x=1"),
        ("Call +44 20 7946 0958 or (212) 555-0123.", "Call [phone] or [phone]."),
        ("https://a.example/?n=%2B12125550123&phone=2125550123", "https://a.example/?n=[phone]&phone=[phone]"),
        ("Card 4111 1111 1111 1111, not 4111 1111 1111 1112", "Card [card], not 4111 1111 1111 1112"),
        ("https://a.example:8443/?cc=378282246310005", "https://a.example:8443/?cc=[card]"),
    ],
)
def test_personal_data_is_masked_unless_that_is_switched_off(text, masked):
    assert Redactor().text(text) == masked
    assert Redactor(mask_personal_data=False).text(text) == text


def test_fields_are_redacted_at_every_depth_and_by_name():
    gone = "[redacted]"
    form = {"Password": "heron", "count": 1, "cvv": 123, JWT: [("x", JWT)], "token": ["heron"], "has_token": True}
    expected = form | {"Password": gone, "cvv": gone, gone: [["x", gone]], "token": gone}
    del expected[JWT]
    assert Redactor().fields({"form": form, "code": "a"}) == {"form": expected, "code": "a"}


def test_a_registered_secret_goes_plain_or_encoded_even_from_text_seen_before():
    secret = f"{secrets.token_hex(8)}/+ü"
    forms = [secret, quote(quote(secret)), secret.encode().hex(), base64.b64encode(secret.encode()).decode()]
    assert [Redactor().text(f"/?d={form}&x") for form in forms] == [f"/?d={form}&x" for form in forms]
    Redactor().add(secret)
    assert {Redactor().text(f"/?d={form}&x") for form in forms[:3]} == {"/?d=[redacted]&x"}
    assert forms[3][:8] not in Redactor().text(forms[3])


def test_the_bound_drops_the_stalest_secret_and_never_a_pinned_one(monkeypatch):
    monkeypatch.setattr(redaction, "MAX_SECRETS", 2)
    pinned, fresh, stale, new = values = [secrets.token_hex(8) for _ in range(4)]
    redactor = Redactor()
    redactor.add(pinned, pinned=True)
    for value in (pinned, fresh, stale, fresh, new):
        redactor.add(value)
    assert [redactor.text(value) for value in values] == ["[redacted]", "[redacted]", stale, "[redacted]"]
