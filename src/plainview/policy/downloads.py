"""Which responses are downloads."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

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
_PACKAGE_CLIENT = re.compile(r"(?:pip|uv|poetry|pdm|npm|pnpm|yarn|bun|git|cargo)[/ ]", re.IGNORECASE)
_PACKAGE_NAME = re.compile(r"\.(?:whl|metadata|tar\.(?:gz|bz2|xz)|tgz|zip|crate|pack|idx|json)$")
_FILENAME = re.compile(r"filename\*?\s*=\s*(?:utf-8'[\w-]*')?\"?([^\";]*)")


def is_download(request: Request, response_headers: Mapping[str, str]) -> bool:
    """Whether the client would save this response as a file. Header names are in lower case."""
    headers = request.headers
    navigates = headers.get("sec-fetch-mode") == "navigate"
    if navigates and headers.get("sec-fetch-dest") == "empty" and "html" not in headers.get("accept", ""):
        return True  # A link with the `download` attribute.
    if request.label == "subresource" and not navigates:
        return False
    disposition = response_headers.get("content-disposition", "").lower()
    content_type = response_headers.get("content-type", "").lower()
    given_names = [unquote(name).strip() for name in _FILENAME.findall(disposition)]
    names = given_names or [unquote(request.path).lower()]
    is_opaque = not content_type or "octet-stream" in content_type or "download" in content_type
    if _EXECUTABLE_TYPE.search(content_type) or (is_opaque and any(map(_EXECUTABLE_NAME.search, names))):
        return True
    if request.label == "unlabelled":
        if _PACKAGE_CLIENT.match(headers.get("user-agent", "")) and all(map(_PACKAGE_NAME.search, names)):
            return False
        if given_names == ["f.txt"] and "json" in content_type:  # How APIs keep browsers from rendering their data.
            return False
    # Browsers save under any disposition that they don't know.
    kinds = [value.partition(";")[0].strip() for value in re.sub(r'"[^"]*"', "", disposition).split(",")]
    return any(kind not in ("", "inline") and "=" not in kind for kind in kinds)
