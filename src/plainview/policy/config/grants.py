"""The policy's `[[grants]]` tables, which is what a lasting answer becomes."""

import json
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, field_validator, model_validator

from plainview.policy.config.fields import OneOrMany, Pattern, Section, Words
from plainview.policy.config.path_rules import MESSAGE, PathRule, StrictRules
from plainview.policy.parse.git_push import Push
from plainview.policy.urls.patterns import OriginPattern


def _socket_rule(path: str) -> str:
    return f"{MESSAGE} *{path}"


def _checked_path(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError(f"the path {path!r} must start with /")
    PathRule.parse(_socket_rule(path))
    return path


def _repository(text: str) -> str:
    if "://" in text:
        raise ValueError(f"{text!r}: give the repository's path alone, as in 'acme/app'")
    return text.strip().strip("/").removesuffix(".git")


class Grant(Section):
    """What the agent may do on one origin without asking, in any mode. The answer `always` adds one of these."""

    origin: Pattern
    """The origin, which the agent may then also visit. It can't be `*`."""
    act: bool = False
    """Send ordinary actions."""
    kinds: Words = ()
    """Send sensitive actions of these kinds."""
    recipients: Annotated[tuple[Annotated[str, AfterValidator(str.casefold)], ...], OneOrMany] = ()
    """The only recipients and payees that sending, sharing, payment and settings may name, and the traced values that
    need no further approval."""
    sockets: Annotated[tuple[Annotated[str, AfterValidator(_checked_path)], ...], OneOrMany] = ()
    """Paths of WebSockets whose messages are sent as ordinary actions. `*` stands for a segment."""
    refs: Annotated[tuple[str, ...], OneOrMany] = ()
    """[Push](actions.md#git-pushes) to these branches, or to full names such as `refs/tags/v*`. `*` stands for
    anything. `kinds` then applies to these pushes alone."""
    repositories: Annotated[tuple[Annotated[str, AfterValidator(_repository)], ...], OneOrMany] = ("*",)
    """The repositories that `refs` is for, such as `acme/app` or `acme/*`."""
    unlimited: bool = False
    """Send these actions even when the task's budget is spent."""

    @field_validator("origin")
    @classmethod
    def _names_an_origin(cls, text: str) -> str:
        if not OriginPattern.parse(text).host:
            raise ValueError(f"{text!r} names no origin")
        return text

    @model_validator(mode="after")
    def _is_for_pushes_or_not(self) -> Self:
        if self.refs and (self.act or self.sockets):
            raise ValueError("a grant with refs is for pushes alone; give act and sockets a grant of their own")
        if self.repositories != ("*",) and not self.refs:
            raise ValueError("repositories goes only with refs")
        return self

    @property
    def acts(self) -> bool:
        return bool(self.act or self.kinds or self.sockets or self.refs)

    def covers_ref(self, push: Push, ref: str) -> bool:
        patterns = (name if name.startswith("refs/") else f"refs/heads/{name}" for name in self.refs)
        is_its_repository = any(fnmatchcase(push.repository, f"/{name}") for name in self.repositories)
        return is_its_repository and any(fnmatchcase(ref, pattern) for pattern in patterns)

    @cached_property
    def socket_rules(self) -> StrictRules:
        return StrictRules(map(_socket_rule, self.sockets))

    @property
    def line(self) -> str:
        """The shortest policy line that says this."""
        if not (self.acts or self.recipients):
            return f"allow = [{toml_value(self.origin)}]"
        pairs = (f"{key} = {toml_value(value)}" for key, value in self.model_dump(exclude_defaults=True).items())
        return f"grants = [{{{', '.join(pairs)}}}]"


def toml_value(value: object) -> str:
    """For text, booleans and lists of them, where JSON is TOML but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
