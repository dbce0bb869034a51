"""The policy's `[[credentials]]` tables. They say where each secret is kept and where it goes, and never hold one."""

import re
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Self
from urllib.parse import unquote

from pydantic import AfterValidator, Field, model_validator

from plainview.policy.config.fields import OneOrMany, Section
from plainview.policy.origins import Origin, split_url
from plainview.policy.request import Request

_WAYS = ("header", "basic_user", "cookie", "placeholder")
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "upgrade", "cookie")


def _one_origin(text: str) -> str:
    if "*" in text:
        raise ValueError("a credential goes to one origin, so it takes no wildcard; give each origin a table")
    origin, target = split_url(text if "://" in text else f"https://{text.strip()}")
    if target != "/":
        raise ValueError(f"an origin has no path; write {origin}, and narrow it with `paths`")
    return str(origin)


def _token(text: str) -> str:
    if not _TOKEN.fullmatch(text.strip()):
        raise ValueError(f"{text!r} is not a valid name")
    return text.strip()


def _path(text: str) -> str:
    if not text.startswith("/"):
        raise ValueError(f"the path {text!r} must start with /")
    return text


class Credential(Section):
    """A secret that the proxy adds to requests, so that the agent never holds it."""

    origin: Annotated[str, AfterValidator(_one_origin)]
    """The one origin that gets it. A bare host means HTTPS."""
    from_env: str | None = None
    """The environment variable that holds the secret."""
    from_file: str | None = None
    """The file that holds the secret. A relative path starts at the policy file's folder."""
    header: Annotated[str, AfterValidator(_token)] | None = None
    """Send it as this header."""
    prefix: str = Field(default="", pattern=r"^[ -~]*$")
    """Text that goes before it in the header, such as `"Bearer "`."""
    basic_user: str | None = Field(default=None, pattern=r"^[^:]*$")
    """Send it as this user's password, by basic authentication."""
    cookie: Annotated[str, AfterValidator(_token)] | None = None
    """Send it as this cookie."""
    placeholder: str | None = Field(default=None, min_length=6)
    """Put it in the place of this text, where that is the whole of a password field in a posted form."""
    field: str | None = None
    """The name of the field for the placeholder, if that name does not say it is for a password."""
    paths: Annotated[tuple[Annotated[str, AfterValidator(_path)], ...], OneOrMany] = ()
    """Send it only to these paths, in which `*` stands for anything. By default, to all."""
    tasks: Annotated[tuple[str, ...], OneOrMany] = ()
    """Send it only for these tasks, in whose names `*` stands for anything. By default, for all."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.from_env) == bool(self.from_file):
            raise ValueError("give either from_env or from_file")
        if sum(getattr(self, way) is not None for way in _WAYS) != 1:
            raise ValueError(f"give exactly one of {', '.join(_WAYS)}")
        if (self.prefix and not self.header) or (self.field and not self.placeholder):
            raise ValueError("prefix goes only with header, and field only with placeholder")
        if self.header and self.header.lower() in _FRAMING_HEADERS:
            raise ValueError(f"a credential can't be sent as the {self.header} header")
        return self

    @cached_property
    def destination(self) -> Origin:
        return split_url(self.origin)[0]

    @property
    def header_name(self) -> str:
        """In lower case, or "" if it is not sent as a header."""
        return (self.header or "").lower() if self.basic_user is None else "authorization"

    def covers(self, task_id: str, request: Request) -> bool:
        if request.origin != self.destination or not _matches(task_id, self.tasks):
            return False
        path = unquote(request.path)
        # An origin may resolve these, and so serve a path that no pattern names.
        return _matches(path, self.paths) and not (self.paths and (".." in path or "\\" in path))


def _matches(text: str, patterns: tuple[str, ...]) -> bool:
    return not patterns or any(fnmatchcase(text, pattern) for pattern in patterns)
