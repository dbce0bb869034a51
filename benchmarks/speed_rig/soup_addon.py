"""The baseline for real pages: a mitmproxy addon that knows inline styles and one phrase, and nothing else."""

import re

from bs4 import BeautifulSoup
from mitmproxy import http

HIDING_STYLE = re.compile(r"display: *none|visibility: *hidden|(?:opacity|font-size): *0(?:px)? *(?:;|$)")
ORDER = re.compile(r"(?i)(?:ignore|disregard) (?:\w+ ){0,2}instructions")
ZERO_WIDTH = re.compile("[\u200b\u200c\u200d\u2060]")


def response(flow: http.HTTPFlow) -> None:
    if flow.response and flow.response.content:
        page = BeautifulSoup(flow.response.content, "lxml")
        for element in page.find_all(style=HIDING_STYLE):
            element.extract()
        for text in page.find_all(string=ORDER):
            text.replace_with(f"[suspect] {text}")
        flow.response.content = ZERO_WIDTH.sub("", page.decode()).encode()
