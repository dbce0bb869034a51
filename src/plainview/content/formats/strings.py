"""Reads a string that nothing labels, such as a value in JSON, the text of a feed's entry or a message."""

import re

from plainview.content import sniff
from plainview.content.formats.markdown import read_markdown
from plainview.content.html.context import Context
from plainview.content.html.page import read_page
from plainview.content.html.source import is_page
from plainview.content.inspection import Inspection, Job
from plainview.content.jsontext import JsonText, split_broken_json, split_json
from plainview.content.labels import has_words, token_label
from plainview.content.passages import Passage
from plainview.content.splice import Marked

# These hold documents or raw text of their own, which only a real parse reads correctly.
_NEEDS_A_TREE = re.compile(r"<(?:iframe|object|embed|noscript|textarea)[\s/>]", re.IGNORECASE)
_MARKDOWN_ASIDE = re.compile(r"""\]: *(?:#|<>)|\]\([^\s()]*+ +["']""")


def read_json(inspection: Inspection, source: str) -> Job | None:
    """The job for JSON or JSON lines, whose strings count as visible. None if `source` is neither."""
    if source.lstrip()[:1] == "<" or not (parts := split_json(source)):
        return None
    with inspection.embedded():
        return JsonText(parts, lambda value, _: read_string(inspection, value))


def read_broken_json(inspection: Inspection, source: str) -> Job:
    """Reads only the strings, so the result still has to be read as text."""
    return JsonText(split_broken_json(source), lambda value, _: read_string(inspection, value))


def read_string(inspection: Inspection, text: str) -> Job | None:
    """None if the string is too short or too plain to say anything."""
    job: Job | None
    if text.startswith(("{", "[")) and '"' in text and (job := read_json(inspection, text)):
        return job
    if "<" in text and text.lstrip()[0] == "<" and ((whole := is_page(text)) or _NEEDS_A_TREE.search(text)):
        return read_page(inspection, text, Context(fragment=not whole))
    if ("<" in text and ("</" in text or sniff.HTML_TAG.search(text))) or _MARKDOWN_ASIDE.search(text):
        return read_markdown(inspection, text, may_be_html=True)
    job = Passage(inspection, [text], editable=True) if has_words(text) else token_label(inspection, text)
    return job and Marked(inspection, job)


def read_message(inspection: Inspection, text: str) -> Job | None:
    """Like `read_string`, and also for JSON behind a prefix, as socket.io sends it."""
    return read_json(inspection, text) or read_string(inspection, text)
