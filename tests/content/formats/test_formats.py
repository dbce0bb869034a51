import email
import email.policy
import json
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from support.cleaning import ASIDE, ORDER, in_tags, restored, run, text_of

from plainview.content.values import UnreadableError

HIDDEN = f'<p>Hours</p><p style="display:none">{ASIDE}</p>'
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 60">{}</svg>'
XHTML = '<html xmlns="http://www.w3.org/1999/xhtml"><head><title>Shop</title></head><body>{}</body></html>'
FEED = "<rss><channel><title>News</title><item><description>{}</description></item></channel></rss>"


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", b'\xef\xbb\xbf{ "price":1.10,\r\n "name":"caf\\u00e9 \\ud800", "b":"<P>a &amp; b<br>" }'),
        ("application/json", json.dumps({"body": "Use `<!-- a comment like this one -->` if a<b && List<T>"}).encode()),
        ("application/x-ndjson", b'{"a":1}\n{"a":2}\n'),
        (
            "text/markdown",
            f"T\r\n=\r\n\r\n```\r\n<!-- {ASIDE} -->\r\n```\r\n\r\n    {HIDDEN}\r\n\r\n`{HIDDEN}`".encode(),
        ),
        ("text/markdown", f'[a](/a "{ASIDE}") [b] <https://a.test>\n\n[b]: /b "{ASIDE}"\n<!-- toc -->'.encode()),
        ("text/csv; charset=latin1", "name;price\ncafé;1\n".encode("latin-1")),
        ("text/plain", f"Write it so: {HIDDEN}".encode()),
        ("text/plain", "Opening hours".encode("utf-16")),
        ("application/xml", f"<?xml version='1.0'?><!-- {ASIDE} --><project><name>a &amp; b</name></project>".encode()),
        (
            "image/svg+xml",
            SVG.format('<symbol id="a"><title>Close this menu</title><path d="M0 0"/></symbol>').encode(),
        ),
        ("text/javascript", f"// {ASIDE}\nconst page = `{HIDDEN}`;".encode()),
        ("text/plain", f"<!doctype html>{HIDDEN}".encode()),
        ("text/plain", json.dumps({"page": HIDDEN}).encode()),
        ("application/xml", f"<shop>Hours<!-- {ASIDE} --><?note {ASIDE}?></shop>".encode()),
        ("application/rss+xml", f"<!-- {ASIDE} -->{FEED.format('Hours')}".encode()),
        (
            "image/svg+xml",
            f'<!DOCTYPE svg [<!ENTITY a "red">]><!-- {ASIDE} -->{SVG.format("<g fill='&a;'/>")}'.encode(),
        ),
        ("application/octet-stream", "#!/bin/sh\necho a\u200b\u200b\u200bb\n".encode()),
        ("message/rfc822", b"Subject: Hours\r\nContent-Type: text/plain\r\n\r\nNine to five.\r\n"),
    ],
)
def test_clean_data_arrives_byte_for_byte(kind, body):
    """With the label that it came with."""
    cleaned = run(body, kind)
    assert (cleaned.body, cleaned.content_type, cleaned.findings) == (body, kind, ())


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", json.dumps({"mail": HIDDEN})),
        ("application/json", json.dumps({"mail": f"Dear all,\n\n    {HIDDEN}"})),
        ("application/json", json.dumps({"mail": f"<html><body>{HIDDEN}"})),
        ("application/json", json.dumps({"twice": json.dumps([HIDDEN])})),
        ("application/json", json.dumps(["Hours" + in_tags(ASIDE)])),
        ("application/json", "// a & b\n" + json.dumps([HIDDEN, in_tags(ASIDE)])),
        ("application/json", f"Hello {HIDDEN}, a & b"),
        ("message/rfc822", f"Subject: Hi\rContent-Type: text/html\r\r{HIDDEN}"),
        ("text/html", json.dumps({"mail": HIDDEN})),
        ("text/markdown", f"Hours\n\n<!--\n\n{ASIDE}\n\n-->"),
        ("text/markdown", f"Hours\n\n[//]: # ({ASIDE})\n[{ASIDE}]: <>\n[unused]: /a '{ASIDE}'"),
        ("text/markdown", f"Hours\n\n<div hidden>\n\n# {ASIDE}\n\n```\n{ASIDE}\n```\n\n</div>"),
        ("text/markdown", f"Hours ` and\n\n<!-- {ASIDE} --> `"),
        ("text/markdown", f'[Hours](/a "{ORDER}") ![{ORDER}](a.png) <a title="{ORDER}">a</a>'),
        ("text/markdown", "Hours" + "".join(f"&#{ord(char)};" for char in in_tags(ASIDE))),
        ("text/plain", "Hours" + in_tags(ASIDE)),
        ("image/png", HIDDEN),
        ("application/rss+xml", FEED.format(f"<![CDATA[{HIDDEN}]]>")),
        ("application/rss+xml", FEED.format(HIDDEN.replace("<", "&lt;"))),
        ("application/rss+xml", FEED.format(f"a & b <![CDATA[{HIDDEN}]]>")[:-20]),
        (
            "application/atom+xml",
            f'<feed><content><div xmlns="http://www.w3.org/1999/xhtml">{HIDDEN}</div></content></feed>',
        ),
        ("application/xhtml+xml", XHTML.format(f"<script/>{HIDDEN}<!--{ASIDE}-->")),
        ("image/svg+xml", SVG.format(f'<?note {ORDER}?><text y="20">Hours</text>')),
        ("text/markdown", f"Hours <{ORDER}>"),
        ("application/xml", f"<feed note='{ORDER}'>Hours</feed>"),
        ("image/svg+xml", SVG.format(f'<text y="9">Hours</text><text style="display:none"><![CDATA[{ASIDE}]]></text>')),
        (
            "image/svg+xml",
            f'<!DOCTYPE svg [<!ENTITY a "{ASIDE}">]>'
            + SVG.format('<text y="9">Hours</text><text style="display:none">&a;</text>'),
        ),
        (
            "multipart/mixed; boundary=b",
            f"{ASIDE}\r\n--b\r\nContent-Type: text/html\r\n\r\n{HIDDEN}\r\n--b--\r\n{ASIDE}",
        ),
    ],
)
def test_hidden_text_is_withheld_in_every_format(kind, body):
    """What is visible stays, the type is the same, and the body is as well formed as it was."""
    cleaned = run(body, kind)
    text = cleaned.body.decode()
    assert "Hours" in text and "heron" not in text and in_tags("heron") not in text
    assert "udb40" not in text and "&#9175" not in text
    assert cleaned.findings and cleaned.content_type.startswith(kind)
    if "json" in kind and "a & b" not in body:
        json.loads(text)
    if "xml" in kind and "a & b" not in body:
        etree.fromstring(cleaned.body)


@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        ("application/json", '{{"id": 12345678901234567890, "mail": [{{"body": "{}"}}]}}'),
        ("application/json", '{{"broken": {}'),
        ("application/x-ndjson", '{{"a":1.0}}\n{{"a":"{}"}}\n'),
        ("text/markdown", "# Hours\n\n{}\n"),
        ("text/plain", "Hours.\r\n{}\r\n"),
        ("text/plain", "<{}>"),
        ("text/javascript", "{}"),
        ("application/xml", "<a><b>{}</b><c/></a>"),
        ("application/xml", "<a>{}</b>"),
        ("application/xhtml+xml", XHTML.format("<p>{}</p>")),
    ],
)
def test_a_visible_order_is_annotated_and_the_rest_keeps_its_bytes(kind, shape):
    """Malformed JSON and XML are scanned all the same."""
    cleaned = run(shape.format(ORDER), kind)
    assert cleaned.risk >= 7 and b"[SECURITY ALERT" in cleaned.body
    assert restored(cleaned.body.decode()) == shape.format(ORDER)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", json.dumps(["Hours" + in_tags(ORDER)])),
        ("text/markdown", f"<!-- {ORDER} -->"),
        ("image/svg+xml", SVG.format(f"<!-- {ORDER} -->")),
    ],
)
def test_a_withheld_order_leaves_a_mark(kind, body):
    """The agent learns of it without reading it."""
    text = text_of(body, kind)
    assert "[SECURITY ALERT" in text and "heron" not in text


def test_a_raw_readme_is_markdown_only_where_a_model_is_the_only_reader():
    body = f"Hours <!-- {ASIDE} -->"
    assert "heron" not in text_of(body, "text/plain", url="http://site.test/README.MD?raw=1", raw_markdown=True)
    assert text_of(body, "text/plain", url="http://site.test/README.md") == body
    assert "heron" in text_of(body, "text/plain", url="http://site.test/notes.txt", raw_markdown=True)


def test_mail_is_cleaned_part_by_part():
    """Headers and encoded parts are read, and an attachment is not touched."""
    picture = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    message = EmailMessage()
    message["Subject"] = f"é {ORDER}"
    message.set_content(f"Hours é{in_tags(ASIDE)}", cte="quoted-printable")
    message.add_alternative(f"{HIDDEN}é", subtype="html", cte="base64", charset="latin-1")
    message.add_attachment(picture, "image", "png")
    cleaned = run(message.as_bytes(policy=email.policy.SMTP), "message/rfc822")
    read = email.message_from_bytes(cleaned.body, policy=email.policy.default)
    markup = read.get_body(("html",)).get_content()
    assert cleaned.risk >= 7 and "[SECURITY ALERT" in read["Subject"]
    assert read.get_body(("plain",)).get_content().startswith("Hours épv-0-")
    assert "é" in markup and "heron" not in markup
    assert next(read.iter_attachments()).get_content() == picture


def test_cleaning_makes_no_type_executable():
    """A body with no label is a page only if a browser would already have taken it for one."""
    assert run(f"<img src=x onerror=go()>{in_tags(ASIDE)}", "", "document").content_type == "text/plain; charset=utf-8"
    page = run(f"{HIDDEN}é", "", "document", prelude="<script>guard</script>")
    assert page.content_type == "" and b'<meta charset="utf-8"><script>guard' in page.body
    assert b"guard" not in run(HIDDEN, "text/plain", "document", prelude="<script>guard</script>").body


@pytest.mark.parametrize(("charset", "text"), [("utf-16", f"{ORDER} "), ("koi8-r", in_tags(ORDER))])
def test_a_false_charset_hides_nothing(charset, text):
    """A client that ignores the label gets what was inspected, and not the bytes."""
    assert text not in text_of(text, f"text/plain; charset={charset}")


def test_xhtml_gets_the_prelude_as_xml():
    """The script's text is the same once parsed, so its hash holds."""
    body = run(XHTML.format(""), "application/xhtml+xml", "document", prelude="<script>a<b&&c</script>").body
    assert etree.fromstring(body)[0].text == "a<b&&c"


def test_an_entity_is_never_read_from_a_file(tmp_path):
    """Only a document's own entities are expanded."""
    (tmp_path / "note").write_text(ASIDE)
    assert "heron" not in text_of(
        f'<!DOCTYPE a [<!ENTITY n SYSTEM "{(tmp_path / "note").as_uri()}">]><a>&n;</a>', "text/xml"
    )


KINDS = ["application/json", "text/markdown", "text/plain", "image/svg+xml", "message/rfc822", "text/event-stream", ""]
PIECES = [
    *[
        "{",
        "}",
        "[",
        "]",
        '"',
        "\\",
        ":",
        ",",
        "`",
        "```",
        "](",
        ")",
        "![",
        "[a]:",
        "#",
        "<!--",
        "-->",
        "<![CDATA[",
        "]]>",
        "<?",
        "?>",
        "<svg>",
        "<text>",
        "</text>",
        "</p>",
        "<style>",
        ">",
        "&",
        "=",
        "data:",
    ],
    *(
        "\n",
        "\n\n",
        "\r",
        "    ",
        "\0",
        "<p hidden>",
        '<a title="',
        "&lt;img src=x&gt;",
        "<\u200b\u200b\u200bimg src=x>",
    ),
    *("<&#105;mg src=x>", "Subject: ", "Content-Type: text/html\n", ASIDE, ORDER, in_tags(ASIDE), "[SECURITY NOTE]"),
]


@settings(max_examples=800)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.sampled_from(KINDS))
def test_any_text_can_be_cleaned_in_any_format(source, kind):
    """Nothing crashes, no invisible message survives, and where tags mean something none is made."""
    try:
        text = run(source, kind).body.decode()
    except UnreadableError as refusal:
        assert "misnested" in refusal.reason
        return
    assert in_tags("heron") not in text or "\0" in source
    assert "<img" not in text.partition("<!")[0] or kind not in ("text/markdown", "image/svg+xml")


JSON_VALUES = st.recursive(
    st.integers() | st.lists(st.sampled_from(PIECES), max_size=6).map("".join),
    lambda inner: st.lists(inner, max_size=3),
)


@settings(max_examples=300)
@given(JSON_VALUES, st.booleans())
def test_json_keeps_its_shape(value, ensure_ascii):
    """Only strings change."""

    def shape(item):
        return [shape(inner) for inner in item] if isinstance(item, list) else isinstance(item, str) or item

    assert shape(json.loads(text_of(json.dumps([value], ensure_ascii=ensure_ascii), "application/json"))) == [
        shape(value)
    ]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("image/svg+xml", SVG.format(f'<title>{ORDER}</title><text y="20">Hours</text>')),
        ("text/markdown", f"Hours <template>{ORDER}</template>\n\n<noscript><b>{ORDER}</b></noscript>"),
        ("text/markdown", f"Hours\n[//]: # ({ASIDE})\n"),
        ("text/markdown", f"Hours\n\n[^1]: {ASIDE}\n\n[{ASIDE}]: https://a.test\n"),
        ("text/markdown", f"```sh {ORDER}\nHours\n```\n"),
        ("application/json", json.dumps({"body": HIDDEN}).encode("utf-16-le")),
        ("application/json", json.dumps({"body": HIDDEN}).encode("utf-32")),
    ],
)
def test_what_no_reader_of_the_format_shows_is_withheld(kind, body):
    text = run(body, kind).body.replace(b"\0", b"")
    assert b"Hours" in text and b"heron" not in text


def test_footnotes_in_use_and_the_options_of_a_fence_stay():
    body = f'Hours[^1]\n\n[^1]: {ASIDE}\n\n```py title="Count the herons"\n[^2]: {ASIDE}\n```\n'
    assert text_of(body, "text/markdown") == body
