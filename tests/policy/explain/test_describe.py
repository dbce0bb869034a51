"""A person sees what they approve, less its secrets, and is told of anything that is left out."""

import json
from dataclasses import replace

from plainview.policy import Request
from plainview.policy.config.kinds import Kind
from plainview.policy.explain.describe import describe


def described(body, *kinds, media="application/json", target="/pay"):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return describe(Request.to("POST", f"https://a.example{target}", {"Content-Type": media}, data), frozenset(kinds))


def test_secrets_are_masked_and_the_rest_is_shown():
    body = {"card": {"number": "4111 1111 1111 1111", "cvc": 123}, "newPassword": "heron", "to": ["a@example.test"]}
    description = described(body, "payment", target="/pay?access_token=abc&sum=5")
    assert description.summary == "Pay or move money on https://a.example (POST /pay)."
    assert dict(description.fields) == {
        "?access_token": "•••• (3 characters)",
        "?sum": "5",
        "card.number": "•••• 1111",
        "card.cvc": "•••• (3 characters)",
        "newPassword": "•••• (5 characters)",
        "to[0]": "a@example.test",
    }


def test_a_message_comes_before_its_sockets_query_and_without_the_handshake():
    handshake = Request.to("GET", "https://a.example/ws?room=7", {"Upgrade": "websocket", "Sec-WebSocket-Key": "k"})
    message = replace(handshake, body=b'{"say": "hello"}', is_message=True)
    assert describe(message, frozenset()).fields == (("say", "hello"), ("?room", "7"))


def test_secrets_inside_text_are_masked():
    key = "ghp_" + "a1" * 18
    assert "heron" not in str(described({"query": 'mutation { login(password: "heron") }'}))
    assert "heron" not in str(described(b"<a><password>heron</password></a>", media="text/xml"))
    assert "heron" not in str(described(b"user=a&pwd=heron", media="text/plain"))
    assert described({"note": f"use {key}"}).fields == (("note", "use •••• (GitHub token)"),)


def test_invisible_characters_are_spelled_out():
    assert described({"a\u202e": "b\U000e0041\ufe01\x1b"}).fields == (("a<U+202E>", "b<U+E0041><U+FE01><U+001B>"),)


def test_what_is_cut_is_owned_up_to():
    long = described({"text": "a" * 300_000})
    assert "too long" in long.summary and long.fields[0][1].endswith("(280,000 more characters are not shown)")
    padded = described({**{f"a{number}": "" for number in range(600)}, "to": "b"})
    assert padded.fields[0] == ("to", "b") and padded.fields[-1][1] == "101 more fields are not shown"
    opaque = described(b"\xff\x00", "unreadable")
    assert "not shown in full" in opaque.summary and opaque.fields[0][1].startswith("2 bytes of application/json")


def test_a_kind_of_the_owners_is_put_in_their_words():
    request, own = Request.to("POST", "https://a.example/run"), {"deploy": Kind(summary="release a build")}
    assert describe(request, frozenset({"deploy"}), own).summary.startswith("Release a build on")
    assert "deploy" in describe(request, frozenset({"deploy"})).summary
