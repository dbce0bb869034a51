"""Beyond HTML: a real reader finds the same structure after cleaning, and cleaning again changes nothing."""

import email
import email.policy
import html
import json
import re
from base64 import b64encode
from urllib.parse import parse_qs, urlencode

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser
from support.cleaning import ASIDE, ORDER, in_tags, run, text_of

from plainview.content.seal import Sealer
from plainview.content.strip.restore import restore_body
from plainview.content.values import UnreadableError

SPELLED = in_tags("ab cd")
PIECES = [
    ASIDE,
    ORDER,
    " ",
    "\n",
    "\n\n",
    "Hours",
    "é",
    "&",
    "&lt;img src=x&gt;",
    f"&#{'9' * 4400};",
    "[SECURITY NOTE]",
]
PIECES += [f"<{SPELLED}img src=x>", f"]]{SPELLED}>", f"!{SPELLED}[a](x)", f"\n-{SPELLED}-b\n", "<p hidden>", "</p>"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
MODES = st.sampled_from(["annotate", "redact"])


def joined(*templates):
    part = st.builds(str.format, st.sampled_from(templates), TEXT)
    return st.lists(part, min_size=1, max_size=3).map("".join)


def check(source, kind, mode, structure):
    try:
        once = run(source, f"{kind}; charset=utf-8", on_injection=mode).body.decode()
    except UnreadableError as refusal:
        assert "once cleaned" in refusal.reason and SPELLED in source
        return
    assert structure(once) == structure(source)
    assert text_of(once, f"{kind}; charset=utf-8", on_injection=mode) == once


@settings(max_examples=80)
@given(joined("{}\n\n", "```\n{}\n<img src=x>\n```\n\n", "    <img src=x>\n\n<!--{}-->\n\n", '[a](x "{}")\n\n'), MODES)
@example(f"```\n{ORDER}\n<img src=x>\n```\n", "annotate")
@example(f"```\n{ORDER}\n<img src=x>\n```\n", "redact")
@example(f"```\n<img src=x>\n```\n<!--{ORDER}-->", "annotate")
def test_markdown(source, mode):
    def pictures(text):
        return len(LexborHTMLParser(MarkdownIt().render(text)).css("img"))

    try:
        once = text_of(source, "text/markdown", on_injection=mode)
    except UnreadableError as refusal:
        assert "once cleaned" in refusal.reason and SPELLED in source
        return
    assert pictures(once) <= pictures(source)
    assert text_of(once, "text/markdown", on_injection=mode) == once


XML_PART = st.builds(
    str.format,
    st.sampled_from(["<a>{}</a>", '<a title="{}"/>', "<svg><text>{}</text></svg>", "<!--Hours {}-->", "<?a {}?>"]),
    TEXT.map(html.escape),
)


@settings(max_examples=60)
@given(st.lists(XML_PART, max_size=3), MODES)
def test_xml(parts, mode):
    def elements(text):
        return [(element.tag, element.keys()) for element in etree.fromstring(text).iter("*")]

    check(f"<feed>{''.join(parts)}</feed>", "application/xml", mode, elements)


@settings(max_examples=60)
@given(st.lists(TEXT, max_size=3), MODES)
def test_events(texts, mode):
    source = "".join("data: " + text.replace("\n", "\ndata: ") + "\n\n" for text in texts)
    check(source, "text/event-stream", mode, lambda text: len(re.findall(r"^data:.*\n\n", text, re.MULTILINE)))


@settings(max_examples=60)
@given(
    joined(
        "\n--b\nContent-Type: text/plain; charset=utf-8\n\n{}", "\n--b\nContent-Type: text/html; charset=utf-8\n\n{}"
    ),
    st.sampled_from(["", f'; name="{ORDER}"']),
    MODES,
)
def test_mail(parts, parameter, mode):
    def types(text):
        return [part.get_content_type() for part in email.message_from_string(text).walk()]

    check(f"Content-Type: multipart/mixed; boundary=b{parameter}\n\n{parts}\n--b--\n", "message/rfc822", mode, types)


@pytest.mark.parametrize(("newline", "encoding"), [("\r", "utf-8"), ("\r\n", "utf-16")])
def test_the_parts_of_a_mail_are_found_however_it_was_saved(newline, encoding):
    part = "Content-Type: text/html\nContent-Transfer-Encoding: base64\n\n"
    part += b64encode(f"<p hidden>{ASIDE}".encode()).decode()
    source = f"Content-Type: multipart/mixed; boundary=b\n\n--b\n{part}\n--b--\n".replace("\n", newline)
    assert [finding.text for finding in run(source.encode(encoding), "message/rfc822").findings] == [ASIDE]


def test_a_flagged_type_field_is_withheld_when_the_body_changes_too():
    text = text_of(f'Content-Type: text/html; name="{ORDER}"\n\n<p hidden>{ASIDE}', "message/rfc822")
    message = email.message_from_string(text, policy=email.policy.default)
    assert message.get_content_type() == "text/html" and "heron" not in str(message.items()) + message.get_content()


@given(*[st.text('a1 "{[\\\n&=é', max_size=4)] * 3)
@example('"', "a", '" b')
def test_a_seal_opens_in_a_field_whatever_stands_around_it(before, text, after):
    key, text = bytes(32), f"{text}a".translate({ord(mark): None for mark in '"\\\n'})
    sent, meant = before + Sealer(key).seal(text) + after, before + text + after
    assert json.loads(restore_body(json.dumps([sent]).encode(), "application/json", key)) == [meant]
    form = restore_body(urlencode({"a": sent}).encode(), "application/x-www-form-urlencoded", key)
    assert parse_qs(form.decode()) == {"a": [meant]}


def test_hidden_words_do_not_pass_as_character_references():
    assert "heron" not in text_of("<p hidden>&The; &quiet; &heron; &counts;</p>", "text/markdown")


MANY = 200_000


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("text/html", f"<!--{' ' * MANY}{ASIDE}-->"),
        ("text/html", "<script>// the quiet heron " + "\\" * MANY + f"q {ORDER}</script>"),
        ("text/html", f"<p hidden>{ASIDE}</p>&#{'0' * MANY}65;"),
        ("text/markdown", f"[a]: b '{ASIDE}{' ' * MANY}c'"),
        ("text/xml", f"<svg>{'xmlns:' * MANY}<!--{ORDER}--></svg>"),
        ("text/xml", f"<?xml-stylesheet {'text/css' * MANY}>?><a><!--{ORDER}--></a>"),
        ("multipart/mixed; boundary=b", f"{' ' * MANY}{ASIDE}\n--b\n\nHours\n--b--"),
    ],
    ids=["comment", "script", "reference", "definition", "namespace", "instruction", "preamble"],
)
def test_a_long_run_of_one_thing_is_cleaned(kind, body):
    """A search that backtracks would take many minutes over each of these."""
    assert ASIDE not in (text := text_of(body, kind)) and ORDER not in text


UNSEEN = [
    f"<p hidden>{ASIDE}</p>",
    f"<!--{ASIDE}-->",
    f'<a title="{ORDER}">a</a>',
    in_tags(ASIDE),
    f"<template>{ORDER}</template>",
]
UNSEEN += [f'<script>var a = "{ORDER}"</script>', f"<style>.h{{display:none}}</style><b class=h>{ASIDE}</b>"]
SEEN = ["Lamp ", "Lamp\u200b\u200b\u200b on ", "<p>Lamp</p>", "[SECURITY NOTE] Lamp "]
CARRIERS = {
    "text/html": str,
    "text/markdown": str,
    "application/json": lambda markup: json.dumps([markup], ensure_ascii=False),
    "application/rss+xml": lambda markup: f"<rss><item>{html.escape(markup)}</item></rss>",
    "message/rfc822": "Content-Type: text/html; charset=utf-8\n\n{}".format,
    "text/event-stream": "data: {}\n\n".format,
}


@settings(max_examples=100)
@given(st.lists(st.sampled_from(UNSEEN + SEEN), max_size=5).map("".join), st.sampled_from(list(CARRIERS)))
def test_nothing_leaks_or_is_lost_in_any_order_or_carrier(markup, kind):
    text = text_of(CARRIERS[kind](markup), kind)
    assert "heron" not in text and in_tags("heron") not in text
    assert text.count("Lamp") == markup.count("Lamp")
