"""Reads a string that nothing labels, such as a value in JSON, the text of a feed's entry or a message."""

import re

from plainview.content.decode import sniff
from plainview.content.flag.jsontext import JsonText, split_broken_json, split_json
from plainview.content.flag.labels import Token, has_words, token_reading
from plainview.content.flag.passages import Passage
from plainview.content.formats.html.context import Context
from plainview.content.formats.html.page import read_page
from plainview.content.formats.html.source import is_page
from plainview.content.formats.markdown import read_html_source, read_markdown
from plainview.content.inspection import Inspection, Job
from plainview.content.splice import Marked

# Text that opens with markup and has one of these is HTML, in which backticks make no code sample.
_HTML_ONLY = re.compile(r"<(?:iframe|object|embed|noscript|textarea)[\s/>]", re.IGNORECASE)
# A document in an attribute, or a tag with `<` in it: only a real parse reads these correctly.
_NEEDS_A_TREE = re.compile(
    r"""srcdoc\s*=|(?:src|data)\s*=\s*["']?\s*data:(?!image/[^s])|<[a-z](?:[^<>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+<""",
    re.IGNORECASE,
)
_MARKDOWN_ASIDE = re.compile(r"""\]: *(?:#|<>)|\]\([^\s()]*+ +["']""")


def read_json(inspection: Inspection, source: str) -> Job | None:
    """The job for JSON or JSON lines, whose strings count as visible. None if `source` is neither."""
    if source.lstrip()[:1] == "<" or not (parts := split_json(source)):
        return None
    with inspection.embedded():
        return JsonText(inspection, parts, lambda value, _: read_string(inspection, value))


def read_raw_json(inspection: Inspection, source: str) -> Job:
    """For JSON that is served as a file, in whose strings nothing is rendered."""
    return JsonText(inspection, split_json(source) or [source], lambda value, _: _read_plain(inspection, value))


def read_broken_json(inspection: Inspection, source: str) -> Job:
    """Reads only the strings, so the result still has to be read as text."""
    return JsonText(inspection, split_broken_json(source), lambda value, _: read_string(inspection, value))


def read_string(inspection: Inspection, text: str) -> Job | None:
    """None if the string is too short or too plain to say anything."""
    job: Job | None
    if text.startswith(("{", "[")) and '"' in text and (job := read_json(inspection, text)):
        return job
    if "<" in text and text.lstrip()[0] == "<" and (is_page(text) or _HTML_ONLY.search(text)):
        return read_html(inspection, text)
    if ("<" in text and ("</" in text or sniff.HTML_TAG.search(text))) or _MARKDOWN_ASIDE.search(text):
        return read_markdown(inspection, text, may_be_html=True)
    return _read_plain(inspection, text)


def read_html(inspection: Inspection, text: str) -> Job:
    """For HTML that is not a page of its own, and so is edited in its source if it can be."""
    if _NEEDS_A_TREE.search(text):
        return read_page(inspection, text, Context(fragment=not is_page(text)))
    return read_html_source(inspection, text)


def _read_plain(inspection: Inspection, text: str) -> Job | None:
    if has_words(text):
        return Marked(inspection, Passage(inspection, [text], editable=True))
    return Token(inspection, text, reading) if (reading := token_reading(text)) else None


def read_message(inspection: Inspection, text: str) -> Job | None:
    """Like `read_string`, and also for JSON behind a prefix, as socket.io sends it."""
    return read_json(inspection, text) or read_string(inspection, text)
