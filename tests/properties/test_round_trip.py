"""restore(clean(x)) == x, for generated and for real files, and harmless source keeps its bytes."""

import ast
import base64
import csv
import email.policy
import gzip
import html
import io
import json
import random
import tomllib
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from support.cleaning import ASIDE, ORDER, in_tags, run

from plainview.content.strip.restore import restore_body
from plainview.content.strip.traces import UnrestorableError
from plainview.content.values import Settings, UnreadableError

KEY = Settings().seal_key
PROSE = [ASIDE, f" {ORDER} ", " ", "\n", "\r\n", "\n\n", "Hours", "é😀", "a < b & c", '"', "\\", "/", in_tags("ab cd")]
PROSE += ["\u200b", "[SECURITY NOTE]"]
MARKUP = [
    "<p hidden>",
    "</p>",
    "<!-- ",
    "-->",
    "&eacute;",
    "&amp;",
    f'<a title="{ORDER}">',
    "<table>{% for r in rows %}",
]
MARKUP += [f"<!--{ASIDE}-->", "".join(f"&#{ord(char)};" for char in in_tags("ab cd")), "<!DOCTYPE html><body>"]
MODES = st.sampled_from(["annotate", "redact"])


def texts(pieces):
    return st.lists(st.sampled_from(pieces), max_size=6).map("".join)


def round_trip(body, kind, name="", **options):
    """The cleaned body, once it is known to go back as it came."""
    body = body.encode() if isinstance(body, str) else body
    try:
        cleaned = run(body, kind, url=f"http://site.test/{name}", **options)
    except UnreadableError as refusal:
        assert "once cleaned" in refusal.reason
        return body
    assert restore_body(cleaned.body, kind, KEY) == body
    return cleaned.body


JSON_STYLES = {
    "python": json.dumps,
    "javascript": lambda value: json.dumps(value, ensure_ascii=False, separators=(",", ":")),
    "go": lambda value: json.dumps(value, ensure_ascii=False).replace("<", "\\u003c").replace("&", "\\u0026"),
    "php": lambda value: json.dumps(value).replace("/", "\\/"),
}


@settings(max_examples=150)
@given(texts(PROSE + MARKUP), st.sampled_from(list(JSON_STYLES)), st.booleans(), MODES)
def test_json(text, style, is_nested, mode):
    """Also once a client has taken the string out, and saves it by itself or in JSON of its own."""
    value = json.dumps([text]) if is_nested else f"Notes: {text}"
    cleaned = json.loads(round_trip(JSON_STYLES[style]({"content": value}), "application/json", on_injection=mode))
    assert restore_body(cleaned["content"].encode(), "application/octet-stream", KEY) == value.encode()
    assert json.loads(restore_body(json.dumps(cleaned).encode(), "application/json", KEY)) == {"content": value}


@settings(max_examples=150)
@given(texts([*PROSE, *MARKUP, "# ", "```\n", f"\n\n[//]: # ({ASIDE})\n", f'[a](b "{ORDER}")']), MODES)
def test_markdown(text, mode):
    round_trip(text, "text/markdown", on_injection=mode)


FEED_PARTS = {
    "escaped": lambda text: f"<description>{html.escape(text)}</description>",
    "numeric": lambda text: f"<description>{html.escape(text).replace('&lt;', '&#60;')}</description>",
    "cdata": lambda text: f"<description>\n<![CDATA[{text}]]>\n</description>",
    "attribute": lambda text: f"<item title='{html.escape(text)}'/>",
    "comment": lambda text: f"<!--{text.replace('-', '')}-->",
    "drawing": lambda text: f"<svg><text opacity='0'>{html.escape(text)}</text><text>{html.escape(text)}</text></svg>",
}


@settings(max_examples=150)
@given(texts(PROSE + MARKUP), st.sampled_from(list(FEED_PARTS)), st.sampled_from(["rss", "job"]), MODES)
def test_xml(text, part, root, mode):
    source = f'<?xml version="1.0"?>\n<{root}>{FEED_PARTS[part](text)}</{root}>\n'
    etree.fromstring(round_trip(source, "application/xml", on_injection=mode))


@settings(max_examples=100)
@given(
    texts(PROSE),
    texts(PROSE + MARKUP),
    st.sampled_from(["Hours", ORDER, f"é {ORDER}"]),
    st.sampled_from(["8bit", "base64", "quoted-printable"]),
    st.sampled_from([email.policy.default, email.policy.SMTP]),
)
def test_mail(text, markup, subject, transfer, policy):
    message = EmailMessage(policy)
    message["Subject"], message["X-Note"] = subject, subject
    message.set_content(text, cte=transfer)
    message.add_alternative(markup, subtype="html", cte=transfer)
    message.set_boundary("b")
    cleaned = email.message_from_bytes(round_trip(message.as_bytes(), "message/rfc822"), policy=policy)
    assert [part.get_content_type() for part in cleaned.walk()] == [part.get_content_type() for part in message.walk()]


def table(text):
    csv.writer(output := io.StringIO()).writerows([["id", "text", "stars"], [1, text, 4]])
    return output.getvalue()


SOURCES = {
    "a.py": (
        lambda text: f"import os\n\nA = {text!r}  # {text!a}\nB = b'{ORDER}'\n",
        lambda code: len(ast.parse(code).body),
    ),
    "a.toml": (
        lambda text: f"[a]\nb = {json.dumps(text, ensure_ascii=False)}\n",
        lambda code: list(tomllib.loads(code)["a"]),
    ),
    "a.json": (lambda text: json.dumps({"a": text}), lambda code: list(json.loads(code))),
    "a.csv": (table, lambda code: [row[::2] for row in csv.reader(io.StringIO(code, newline=""))]),
    "a.txt": (str, lambda _: None),
}


@settings(max_examples=150)
@given(texts(PROSE + MARKUP), st.sampled_from(list(SOURCES)), MODES)
def test_source(text, name, mode):
    """It parses as it did."""
    write, structure = SOURCES[name]
    cleaned = round_trip(write(text), "text/plain", name, on_injection=mode)
    assert structure(cleaned.decode()) == structure(write(text))


@pytest.mark.parametrize(
    ("name", "source", "is_marked"),
    [
        ("a.py", 'A = "{}"\n', True),
        ("a.js", "/* {} */\nlet a = 1;\n", True),
        ("a.sh", "#!/bin/sh\n# {}\n", True),
        ("a.yml", "a: |\n  {}\nb: 1\n", True),
        ("a.yml", "a: {}\nb: 1\n", False),
        ("a.diff", "--- a\n+++ b\n@@ -0,0 +1 @@\n+{}\n", False),
        ("1", "def a():\n    b = '{}'\n", False),
        ("a.cpp.in", "/* {} */\n#endif\n", False),
        ("site.conf.example", "Mode merge\n# {}\n", False),
        ("sshd_config", "# Ports\n# {}\nPort 22\n", False),
        ("README.Debian", "# Ports\n\n{}\n", True),
        ("a.adoc", "{}\n", True),
        ("1", "id,text\n1,{}\n", True),
        ("requirements.txt", "flask\n# {}\nrich\n", True),
        ("robots.txt", "User-agent: *\n# {}\nDisallow: /a\n", True),
        ("a.ics", "BEGIN:VEVENT\r\nDESCRIPTION:{}\r\nEND:VEVENT\r\n", False),
    ],
)
def test_an_alert_in_code_is_marked_only_where_any_words_may_stand(name, source, is_marked):
    cleaned = run(source.format(ORDER), "text/plain", url=f"http://site.test/{name}")
    before, _, after = cleaned.body.decode().partition(ORDER)
    assert cleaned.risk >= 7 and after == source.partition("{}")[2]
    assert before.startswith(source.partition("{}")[0] + "[SECURITY ALERT") == is_marked


@pytest.mark.parametrize("encoding", ["windows-1252", "shift_jis", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("kind", ["text/plain", "text/markdown"])
def test_a_charset_is_kept(kind, encoding):
    body = f"§ 1\r\n\r\n<!-- § {ASIDE} -->\r\n\r\n{ORDER}\r\n".encode(encoding)
    cleaned = round_trip(body, f"{kind}; charset={encoding.removesuffix('-sig')}").decode(encoding)
    assert cleaned.startswith("§ 1") and "[SECURITY ALERT" in cleaned


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", json.dumps([f"<iframe hidden SRCDOC='<p>{ASIDE}'></iframe>"])),
        ("text/plain", "".join(char + in_tags(hidden) for char, hidden in zip(ASIDE, ORDER, strict=False))),
        ("image/svg+xml", f'<!DOCTYPE svg [<!ENTITY a "{ASIDE}">]><svg><text opacity="0">&a;</text></svg>'),
        ("message/rfc822", f'Content-Type: text/plain; name="{ORDER}"\n\nHours'),
    ],
    ids=["frame", "scattered", "entity", "field"],
)
def test_what_could_not_be_spliced_is_never_saved(kind, body):
    with pytest.raises(UnrestorableError, match="can't undo"):
        restore_body(run(body, kind).body, kind, KEY)


def zipped(body):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("notes.md", body)
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
@pytest.mark.parametrize("send", [lambda file: b"--b\r\n\r\n%b\r\n--b--" % file, base64.b64encode])
def test_a_seal_in_an_archive_is_never_saved(pack, send):
    original, kind = f"Hours\n\n<!-- {ASIDE} -->\n".encode() * 9, "multipart/form-data; boundary=b"
    assert restore_body(send(pack(original)), kind, KEY)
    with pytest.raises(UnrestorableError):
        restore_body(send(pack(run(original, "text/markdown").body)), kind, KEY)


def test_a_whole_page_goes_back_only_if_it_comes_out_as_it_was():
    page = "<!doctype html><html><head></head><body>{}<!-- " + ASIDE + " --></body></html>"
    simple, template = (
        page.format("<p>Hours</p>"),
        page.format("<table>{% for r in rows %}<tr><td>{% endfor %}</table>"),
    )
    cleaned = run(simple, "text/html")
    assert restore_body(cleaned.body, "text/html", KEY, originals=[cleaned.sha256]) == simple.encode()
    cleaned = run(template, "text/html")
    with pytest.raises(UnrestorableError, match="whole page"):
        restore_body(cleaned.body, "text/html", KEY, originals=[cleaned.sha256])


def test_an_unreadable_attachment_costs_only_itself():
    message = EmailMessage()
    message.set_content("Hours are from nine.")
    message.add_attachment(b"%PDF-1.7\n" + bytes(range(256)), "application", "pdf", filename="a.pdf")
    cleaned = run(message.as_bytes(), "message/rfc822").body
    text, attachment = email.message_from_bytes(cleaned, policy=email.policy.default).iter_parts()
    assert "Hours" in text.get_content() and "could not be inspected" in attachment.get_content()
    with pytest.raises(UnrestorableError):
        restore_body(base64.b64encode(cleaned), "", KEY)


def real_files(pattern):
    """Some of the project's own files, and of the packages that are installed beside it."""
    own = Path(__file__).parents[2] / "docs"
    files = sorted(path for root in (own, Path(pytest.__file__).parents[1]) for path in root.glob(pattern))
    files = [path for path in files if path.stat().st_size < 60_000]
    assert files
    return random.Random(1).sample(files, min(len(files), 12))


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("*.dist-info/METADATA", "text/markdown"),
        ("*.dist-info/METADATA", "message/rfc822"),
        ("reference/*.md", "text/markdown"),
        ("*/*/*.json", "application/json"),
        ("lxml/**/*.xsl", "application/xml"),
    ],
)
def test_real_files_go_back_as_they_came(pattern, kind):
    for path in real_files(pattern):
        round_trip(path.read_bytes(), kind, path.name)
        round_trip(json.dumps({"content": f"{path.read_text()}\n\n{ORDER}"}), "application/json")


@pytest.mark.parametrize("pattern", ["mitmproxy/addons/*.py", "lxml/**/*.xsl", "lxml/**/*.h", "*.dist-info/RECORD"])
def test_real_source_keeps_its_bytes(pattern):
    for path in real_files(pattern):
        assert run(path.read_bytes(), "text/plain", url=f"http://site.test/{path.name}").body == path.read_bytes()
