"""What the agent's git gets from the owner's: a name to commit under, and a way to push to the project's own remote."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plainview.confine.git.config import Entry, Setting, git, origin_url, parse, render, top_of
from plainview.confine.git.layout import AGENTS_ORIGIN, read
from plainview.confine.git.mounts import repository_of
from plainview.confine.paths import inside
from plainview.errors import PlainviewError
from plainview.policy import Policy
from plainview.policy.config.presets import preset
from plainview.policy.origins import origin_of

PASSWORD_VARIABLE = "PLAINVIEW_GIT_PASSWORD"
BRANCHES = "agent/*"
_INHERITED = re.compile(r"user\.(?:name|email)|init\.defaultbranch|core\.(?:autocrlf|eol)|pull\.\w+|filter\.lfs\.\w+")
_HOST, _PATH = r"(?P<host>[A-Za-z0-9][A-Za-z0-9.-]*)", r"(?P<path>\w[\w.-]*?(?:/[\w.~-]+?)*?)(?:\.git)?/?"
_REMOTES = (
    re.compile(rf"https://(?:[^/@]*@)?{_HOST}(?P<port>:\d{{1,5}})?/{_PATH}", re.ASCII),
    re.compile(rf"(?:ssh://)?git@{_HOST}(?P<port>)[:/]{_PATH}", re.ASCII),
)
_CODE_HOSTS = ("github", "gitlab", "bitbucket", "codeberg")


@dataclass(frozen=True)
class Remote:
    origin: str
    repository: str

    def __str__(self) -> str:
        return f"{self.origin}/{self.repository}"


@dataclass(frozen=True)
class Login:
    remote: Remote
    user: str
    password: str = field(repr=False)

    @property
    def policy_keys(self) -> dict[str, list[Any]]:
        """The password goes to this repository's git endpoints alone."""
        origin, repository = self.remote.origin, self.remote.repository
        ends = ("info/refs", "git-upload-pack", "git-receive-pack")
        paths = [f"/{repository}{suffix}/{end}" for suffix in ("", ".git") for end in ends]
        return {
            "credentials": [{"origin": origin, "basic_user": self.user, "from_env": PASSWORD_VARIABLE, "paths": paths}],
            "grants": [{"origin": origin, "refs": [BRANCHES], "repositories": [repository]}],
        }


def remote_at(url: str) -> Remote | None:
    """As it is reached over HTTPS."""
    found = next(filter(None, (pattern.fullmatch(url) for pattern in _REMOTES)), None)
    return Remote(f"https://{found['host']}{found['port'] or ''}", found["path"]) if found else None


def project_login(folder: Path, writable: Sequence[Path], policy: Policy) -> Login | None:
    """For the `origin` of the repository that holds the folder, if the agent can commit there.

    Neither a project's files nor an earlier agent may choose where the password goes. Raises PlainviewError, with the
    reason why there is none.
    """
    top = top_of(folder)
    if not (top and inside(top, writable) and (repository := repository_of(top))):
        return None
    if not (remote := remote_at(origin_url(parse(read(repository / "config"))))):
        return None
    if os.path.lexists(mark := repository / AGENTS_ORIGIN):
        raise PlainviewError(f"an agent may have set the origin to {remote}; if that is right, delete {mark}")
    origin = origin_of(remote.origin)
    if not (origin and (policy.allowed_origins.names(origin) or policy.allowed_paths.covers(origin))):
        raise PlainviewError(f"the origin's host is not allowed; if you trust it, add --allow {remote}")
    # Only the owner's own helpers are run, and none that the repository names.
    answer = git("credential", "fill", given=f"url={remote}.git\n\n".encode()) or ""
    fields = dict(line.partition("=")[::2] for line in answer.splitlines())
    if not fields.get("password"):
        raise PlainviewError(f"no git credential helper has a password for {remote}")
    return Login(remote, fields.get("username", ""), fields["password"])


def write_config(folder: Path, settings: Sequence[Setting]) -> Path:
    """The agent's ~/.gitconfig. The owner's may hold tokens, so only some keys come from it."""
    owners = [(each.key, each.value) for each in settings if each.scope == "global"]
    ignored = Path(dict(owners).get("core.excludesfile", "~/.config/git/ignore")).expanduser()
    (folder / "gitignore").write_bytes(read(ignored))
    entries: list[Entry] = [
        *(entry for entry in owners if _INHERITED.fullmatch(entry[0])),
        ("core.excludesfile", str(folder / "gitignore")),
        # A branch's upstream can't be written to the repository's config.
        ("push.default", "current"),
        ("branch.autosetupmerge", "false"),
        # It would fail on the read-only folder of another worktree.
        ("gc.auto", "0"),
    ]
    remote = remote_at(origin_url((each.key, each.value) for each in settings))
    origins = [*(origin for name in _CODE_HOSTS for origin in preset(name).allow), *([remote.origin] if remote else [])]
    for origin in dict.fromkeys(origins):  # SSH has no way out of the sandbox.
        host = origin.removeprefix("https://")
        entries += [(f"url.{origin}/.insteadof", start) for start in (f"git@{host}:", f"ssh://git@{host}/")]
    (folder / "gitconfig").write_bytes(render(entries))
    return folder / "gitconfig"
