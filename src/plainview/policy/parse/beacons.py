"""Requests that are not what they look like: heartbeats, beacons, Chromium's own checks, and git's fetch."""

import re
import zlib

from plainview.policy.request import Request
from plainview.policy.urls.paths import certain_segments

_BEATS = ("ping", "pong", "PING", "PONG", "heartbeat", "keepalive", "ka")
# A closed list, so that a heartbeat has no room for data.
_HEARTBEATS = frozenset(
    {
        *(text.encode() for text in ("", "\n", "\r\n", "{}", *_BEATS)),
        *(b"2", b"3", b"2probe", b"3probe", b"5", b"40"),  # Socket.IO
        b'{"type":6}\x1e',  # SignalR
        b"\xc0\x00",  # MQTT
        *(f'{{"event":"pusher:{beat}","data":{{}}}}'.encode() for beat in ("ping", "pong")),
        *(
            f'{{"{key}":{space}"{beat}"}}'.encode()
            for key in ("type", "event", "op", "action", "method")
            for space in ("", " ")
            for beat in _BEATS
        ),
    }
)
# Those that count, or tell the time, have room for that one number.
_COUNTING_HEARTBEAT = re.compile(
    rb'\{"(?:type|event|op|action|method)": ?"(?:ping|pong|heartbeat)", ?'
    rb'"(?:id|seq|t|ts|time|timestamp)": ?\d{1,13}\}'
    rb'|\{"(?:id|seq)": ?\d{1,9}, ?"(?:type|method)": ?"ping"\}'
    rb'|\[null,"\d{1,9}","phoenix","heartbeat",\{\}\]'
)
_MAX_HEARTBEAT = 80

_REPORT_TYPES = ("text/ping", "application/csp-report", "application/reports+json", "application/expect-ct-report+json")
_BEACON_PATH = re.compile(r"/(?:beacon|telemetry|rum|web-vitals|gen_204)/?$")
_TRACKING_PATH = re.compile(
    r"/(?:analytics|beacons?|telemetry|tracking)/|/(?:analytics|beacons|collect|events?|logs?|metrics|ping|pixel|stats"
    r"|track(?:ing)?|vitals)(?:\.\w+)?/?$"
)
_BACKGROUND = re.compile(
    r"https?://(?:(?:clients\d*|android\.clients|mtalk|dl|sb-ssl)\.google\.com/|[\w.-]+\.gvt[12]\.com/"
    r"|(?:update|clientservices|safebrowsing|content-autofill|[\w-]+-pa)\.googleapis\.com/"
    r"|accounts\.google\.com/ListAccounts|www\.google\.com/(?:async|complete)/|[\w.]+\.gstatic\.com/generate_204)"
)
_GIT_FETCH = re.compile(rb"0000$|[0-9a-f]{4}(?:want [0-9a-f]{40}|command=(?:ls-refs|fetch|bundle-uri|object-info))")


def is_heartbeat(request: Request) -> bool:
    if not request.is_message or len(request.body) > _MAX_HEARTBEAT:
        return False
    return request.body in _HEARTBEATS or bool(_COUNTING_HEARTBEAT.fullmatch(request.body))


def is_report(request: Request) -> bool:
    """A link's ping, or a report that the browser itself sends."""
    headers = request.headers
    return (
        headers.get("content-type", "").lower().startswith(_REPORT_TYPES) or headers.get("sec-fetch-dest") == "report"
    )


def is_tracking(request: Request) -> bool:
    """sendBeacon has no header of its own, and apps save drafts with it, so where it goes has to tell."""
    headers = request.headers
    if request.label != "subresource":
        return False
    if headers.get("sec-fetch-mode") != "no-cors":
        return bool(_BEACON_PATH.search(request.path))
    is_form = "form" in headers.get("content-type", "")
    to_third_party = headers.get("sec-fetch-site") == "cross-site" and not is_form
    return to_third_party or bool(_BEACON_PATH.search(request.path) or _TRACKING_PATH.search(request.path))


def is_background(request: Request) -> bool:
    """Chromium's own update, time and account checks."""
    headers = request.headers
    if request.label == "navigation" or "referer" in headers:
        return False
    from_no_page = headers.get("sec-fetch-site") == "none" and headers.get("sec-fetch-mode") == "no-cors"
    is_chromium = "chrom" in headers.get("user-agent", "").lower()
    return from_no_page or (is_chromium and bool(_BACKGROUND.match(request.url)))


def is_git_fetch(request: Request) -> bool:
    headers, start = request.headers, request.body[:1024]
    if headers.get("content-type") != "application/x-git-upload-pack-request" or request.label != "unlabelled":
        return False
    if not request.target.endswith("/git-upload-pack") or request.query or certain_segments(request.path) is None:
        return False
    if headers.get("content-encoding") == "gzip":
        try:
            start = zlib.decompressobj(wbits=31).decompress(start, 64)
        except zlib.error:
            return False
    return bool(_GIT_FETCH.match(start))
