"""Which responses are downloads."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from plainview.content.decode.media import media_type
from plainview.content.decode.readers import is_package_manager
from plainview.policy.request import Request

_EXECUTABLE_TYPE = re.compile(
    r"(?:application|text)/(?:x-)?(?:ms-?dos-program|msdownload|dosexec|exe|winexe|msi|ms-installer|ms-application"
    r"|ms-shortcut|msix|appx|hta|bat|executable|pie-executable|elf|mach-binary|sh|csh|shellscript|powershell"
    r"|apple-diskimage|java-archive|java-jnlp-file|deb|debian-package|rpm|redhat-package-manager|chrome-extension"
    r"|xpinstall|iso9660-image|vnd\.(?:microsoft\.portable-executable|android\.package-archive|debian\.binary-package"
    r"|apple\.installer\+xml|appimage))\s*(?:[;,]|$)"
)
_EXECUTABLE_NAME = re.compile(
    r"\.(?:exe|msi|msix|appx|scr|bat|cmd|ps1|vbs|hta|lnk|dll|jar|apk|dmg|pkg|deb|rpm|appimage|run|sh|command|crx|xpi"
    r"|iso)$"
)
_ARCHIVE_NAME = re.compile(r"\.(?:zip|7z|rar|tar|tgz|tar\.\w{2,3})$")
# What plainview can clean, besides text.
_DOCUMENT_TYPE = re.compile(
    r"application/(?:pdf|(?:x-)?(?:csv|yaml)|toml|epub\+zip|vnd\.(?:openxmlformats-officedocument|oasis\.opendocument)\..*)$"
)
_DOCUMENT_NAME = re.compile(
    r"\.(?:[ct]sv|txt|log|md|jsonl?|ipynb|xml|ya?ml|html?|eml|pdf|docx|xlsx|pptx|od[tsp]|epub)$"
)
# Go and Bun give these names to any program's requests, so only the name of a package tells.
_RUNTIME = re.compile(r"(?:bun|go-http-client)/", re.IGNORECASE)
_GO_MODULE_OR_TARBALL = re.compile(r"/@v/[^/]+\.(?:zip|mod|info)$|\.tgz$")
_PACKAGE_NAME = re.compile(
    r"\.(?:whl|metadata|gz|bz2|xz|zst|tgz|zip|crate|pack|idx|json|[jwa]ar|pom|module|sha\d+|[ud]?deb|rpm|gem|rz|nupkg"
    r"|conda)$"
)
_PACKAGE_TYPE = re.compile("java-archive|deb|rpm|redhat")
_FILENAME = re.compile(r"filename\*?\s*=\s*(?:utf-8'[\w-]*')?\"?([^\";]*)")


def is_program_or_archive(name: str) -> bool:
    """By the ending of a file's name or of a path, in lower case."""
    return bool(_EXECUTABLE_NAME.search(name) or _ARCHIVE_NAME.search(name))


def is_download(request: Request, response_headers: Mapping[str, str]) -> bool:
    """Whether the client would save this response as a file, and it is no document. Header names are in lower case."""
    names = _given_names(response_headers) or [unquote(request.path).lower()]
    content_type = response_headers.get("content-type", "").lower()
    if not (is_asked_to_be_saved(request) or _is_saved(request, response_headers, names, content_type)):
        return False
    if _EXECUTABLE_TYPE.search(content_type) or any(map(is_program_or_archive, names)):
        return True
    media = media_type(content_type)
    is_named_as_one = _is_opaque(content_type) and all(map(_DOCUMENT_NAME.search, names))
    return not (media.is_text or _DOCUMENT_TYPE.match(media.essence) or is_named_as_one)


def is_asked_to_be_saved(request: Request) -> bool:
    """By a link with the `download` attribute."""
    headers = request.headers
    navigates = headers.get("sec-fetch-mode") == "navigate"
    return navigates and headers.get("sec-fetch-dest") == "empty" and "html" not in headers.get("accept", "")


def _given_names(response_headers: Mapping[str, str]) -> list[str]:
    return [
        unquote(name).strip() for name in _FILENAME.findall(response_headers.get("content-disposition", "").lower())
    ]


def _is_opaque(content_type: str) -> bool:
    return not content_type or "octet-stream" in content_type or "download" in content_type


def _is_package(request: Request, names: list[str], content_type: str) -> bool:
    if request.label != "unlabelled" or (
        _EXECUTABLE_TYPE.search(content_type) and not _PACKAGE_TYPE.search(content_type)
    ):
        return False
    if _RUNTIME.match(request.headers.get("user-agent", "")) and _GO_MODULE_OR_TARBALL.search(request.path):
        return not any(map(_EXECUTABLE_NAME.search, names))
    return is_package_manager(request.headers) and all(map(_PACKAGE_NAME.search, names))


def _is_saved(request: Request, response_headers: Mapping[str, str], names: list[str], content_type: str) -> bool:
    if request.label == "subresource" and request.headers.get("sec-fetch-mode") != "navigate":
        return False
    if _is_package(request, names, content_type):
        return False
    if _EXECUTABLE_TYPE.search(content_type) or (_is_opaque(content_type) and any(map(_EXECUTABLE_NAME.search, names))):
        return True
    disposition = response_headers.get("content-disposition", "").lower()
    # Browsers save under any disposition that they don't know.
    kinds = [value.partition(";")[0].strip() for value in re.sub(r'"[^"]*"', "", disposition).split(",")]
    return any(kind not in ("", "inline") and "=" not in kind for kind in kinds)
