"""The quick test spares a response its survey only where that would teach nothing."""

import base64
import gzip

import pytest

from plainview.content.values import Document
from plainview.policy import Request
from plainview.policy.leaks.response_facts import Scope, is_worth_surveying
from plainview.secrets.encodings import KnownValues

SECRET = "k7Qx2Lm9+Zr4Tb8Wv1Nc5Hy3"
FORM = '<form action="https://other.test/"><input name=a value="{}"></form>'
SIGNED_IN = Scope(urls=False, secrets=True, named=False)


@pytest.mark.parametrize("coding", ["", "gzip"])
@pytest.mark.parametrize(
    ("body", "is_worth"),
    [
        pytest.param(FORM.format("tea &amp; cake").encode(), False, id="nothing"),
        pytest.param(FORM.format(SECRET).encode(), True, id="plain"),
        pytest.param(FORM.format(base64.b64encode(f"a{SECRET}".encode()).decode()).encode(), True, id="base64"),
        pytest.param(FORM.format(SECRET.replace("+", "&plus;")).encode(), True, id="entity"),
        pytest.param(FORM.format(SECRET).encode("utf-16"), True, id="UTF-16"),
        pytest.param(FORM.format("glpat-" + "x1Y2" * 6).encode(), True, id="key"),
        pytest.param(b" " * 100_000 + FORM.format(SECRET).encode(), True, id="long"),
    ],
)
def test_a_page_of_a_site_with_secrets(body, is_worth, coding):
    needles = KnownValues()
    needles.add(SECRET)
    document = Document(gzip.compress(body) if coding else body, "text/html", coding)
    assert is_worth_surveying(Request.to("GET", "https://shop.test/"), document, SIGNED_IN, needles) == is_worth
