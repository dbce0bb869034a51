"""Tells who will read a response, since each text is judged once, where its reader reads it."""

import re
from collections.abc import Mapping

from plainview.content.decode import sniff
from plainview.content.decode.codings import Decompressor
from plainview.content.decode.media import MediaType, media_type
from plainview.content.values import Reader, UnreadableError

# These check what they download against a hash, or parse it and show a model none of it.
_PACKAGE_MANAGER = re.compile(
    r"(?:pip|uv|poetry|pdm|pipenv|conda|(?:lib|micro)?mamba|pixi|npm|pnpm|yarn|git|git-lfs|JGit|cargo|rustup|bundler"
    r"|Ruby, RubyGems|Composer|Apache-Maven|Gradle|Coursier|NuGet|Homebrew|Debian APT-HTTP|libdnf5?|pacman|docker"
    r"|containerd|containers|Helm|Dart pub|Hex)[/ ]",
    re.IGNORECASE,
)
# These fetch an object in parts, and check it against the store's checksum.
_STORAGE_CLIENT = re.compile(
    r"(?:\A| )(?:Boto3|Botocore|aws-cli|aws-sdk-[\w-]+|MinIO|rclone|s5cmd|gsutil|AzCopy|azsdk-\w+-storage[\w-]*)[/ ]",
    re.IGNORECASE,
)
# Formats in which an edit would break a length or a frame, each with the way in which it starts.
_FRAMED = (
    (re.compile(r"application/x-git-"), re.compile(rb"[0-9a-f]{4}|[0-9a-f]{0,3}\Z|PACK|\xfftOc|x")),
    (re.compile(r"text/x-component\Z"), re.compile(rb"[0-9a-f]*(?::|\Z)")),
    (
        re.compile(r"application/.*(?:grpc|proto(?:buf)?\b|connect\+|msgpack|cbor|bson|avro|thrift|eventstream)"),
        re.compile(b""),
    ),
)
_OPENING_BYTES = 128
_BROWSER = re.compile(r"Mozilla/.*\b(Firefox|Safari)/")


def is_chromium(headers: Mapping[str, str]) -> bool:
    """Of a request. Automation often changes the User-Agent, and leaves the other two signs as they are."""
    has_name = "Chrome/" in headers.get("user-agent", "")
    return has_name or "sec-ch-ua" in headers or "application/signed-exchange" in headers.get("accept", "")


def unsupported_browser(headers: Mapping[str, str]) -> str | None:
    """The name of the browser that sent a request, if the guard does not run in it."""
    match = None if is_chromium(headers) else _BROWSER.match(headers.get("user-agent", ""))
    return match[1] if match else None


def reader_of(method: str, scheme: str, headers: Mapping[str, str]) -> Reader:
    """By the request alone. Header names are in lower case."""
    if is_chromium(headers):
        return "script" if _is_from_a_script(scheme, headers) else "client"
    agent = headers.get("user-agent", "")
    gets_object = method == "GET" and _STORAGE_CLIENT.search(agent)
    return "program" if is_package_manager(headers) or gets_object else "client"


def is_package_manager(headers: Mapping[str, str]) -> bool:
    """Of a request. Bun has one name for its package manager and for the fetch of any program that it runs."""
    has_name = _PACKAGE_MANAGER.match(headers.get("user-agent", ""))
    return bool(has_name) or "application/vnd.npm.install" in headers.get("accept", "")


def has_framed_label(media: MediaType) -> bool:
    return any(label.match(media.essence) for label, _ in _FRAMED)


def label_as_text(content_type: str) -> str:
    """For a body that is read as text though it has the label of a framed format."""
    return "text/plain" if has_framed_label(media_type(content_type)) else content_type


def is_framed(media: MediaType, content_encoding: str, first_bytes: bytes) -> bool:
    """Whether only a program can read the body, whichever client asked for it."""
    opening = next((opening for label, opening in _FRAMED if label.match(media.essence)), None)
    if not opening:
        return False
    try:
        start = Decompressor(content_encoding).peek(first_bytes, _OPENING_BYTES)
    except UnreadableError:
        return False
    return bool(opening.match(start)) and not sniff.starts_with_markup(start)


def _is_from_a_script(scheme: str, headers: Mapping[str, str]) -> bool:
    if headers.get("upgrade", "").lower() == "websocket":
        return "origin" in headers
    if "sec-purpose" in headers or headers.get("sec-fetch-mode") == "navigate":
        return False
    if "sec-fetch-dest" in headers:
        return headers["sec-fetch-dest"] in ("empty", "json")
    # Chromium leaves that header out only on plain HTTP. Elsewhere this is a scraper that has borrowed its name.
    is_from_page = ("referer" in headers or "origin" in headers) and "upgrade-insecure-requests" not in headers
    return scheme == "http" and is_from_page and not headers.get("accept", "").startswith(("image/", "text/css"))
