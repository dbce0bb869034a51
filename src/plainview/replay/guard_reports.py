"""The guard's reports of a live page, which hold the proxy's key for that origin and marks that were made with it."""

from mitmproxy import http

from plainview.content.marks import with_key
from plainview.content.strip.guard import SCAN_PATH

# What a recording has in the secret key's place.
RECORDED_SEAL_KEY = b"the key of a recorded live page."


def is_report(request: http.Request) -> bool:
    return request.path.partition("?")[0] == SCAN_PATH


def change_key(report: http.Request, old: bytes, new: bytes) -> None:
    if report.raw_content:
        text = report.raw_content.decode(errors="replace")
        report.content = with_key(text, old, new).replace(old.hex(), new.hex()).encode()
