"""A secret gives way to one stand-in of the same shape, however it is spelled."""

import base64
import json
from urllib.parse import quote, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mitmproxy.test import tflow

from plainview.replay.record.masking import mask
from plainview.replay.record.stand_ins import StandIns
from plainview.secrets.key_formats import format_of

SPELLINGS = {
    "escaped": (lambda text: quote(text, safe="").encode(), lambda data: unquote(data.decode())),
    "json": (lambda text: json.dumps(text).encode(), json.loads),
    "hex": (lambda text: text.encode().hex().encode(), lambda data: bytes.fromhex(data.decode()).decode()),
    "base64": (lambda text: base64.b64encode(text.encode()), lambda data: base64.b64decode(data).decode()),
}


def replaced(secret, data=None):
    stand_ins = StandIns()
    stand_ins.add([secret])
    return stand_ins.replace(secret.encode()).decode(), data and stand_ins.replace(data)


@given(
    st.from_regex(r"Zq7[A-Za-z0-9/+:._-]{9,90}Kx4", fullmatch=True), st.sampled_from(list(SPELLINGS)), st.integers(0, 2)
)
def test_every_spelling_holds_the_same_stand_in(secret, spelling, lead):
    encode, decode = SPELLINGS[spelling]
    stand_in, data = replaced(secret, encode(f"{'(' * lead}{secret})"))
    assert decode(data) == f"{'(' * lead}{stand_in})"
    assert stand_in != secret and len(stand_in) == len(secret)


@pytest.mark.parametrize(
    "key",
    ["ghp_" + "aB3" * 12, "AKIA" + "Q7" * 8, "sk-ant-api03-" + "xY9" * 9, "eyJhbGciOiJIUzI1NiJ9.e30." + "sIg9" * 11],
)
def test_a_key_keeps_its_format(key):
    stand_in, _ = replaced(key)
    assert stand_in[-12:] != key[-12:] and format_of(stand_in) is format_of(key) is not None


def test_a_password_that_is_its_fields_name_leaves_the_name():
    stand_in, form = replaced("password", b"user=ann&password=password")
    assert form.decode() == f"user=ann&password={stand_in}"


@pytest.mark.parametrize(
    ("content_type", "is_masked"), [("image/png", False), ("image/svg+xml", True), ("image/png, text/html", True)]
)
def test_a_body_is_masked_by_the_type_that_a_browser_takes_it_for(content_type, is_masked):
    secret, stand_ins, flow = b"Zk8qT2mXw4Lr9VbN7cYp3HsD", StandIns(), tflow.tflow(resp=True)
    stand_ins.add([secret.decode()])
    flow.response.headers["content-type"], flow.response.content = content_type, secret
    mask(stand_ins, flow)
    assert (flow.response.content != secret) == is_masked
