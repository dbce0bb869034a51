"""Settings that put a client behind plainview, ready to paste."""

import difflib
import json
import shlex
import shutil
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from plainview.errors import PlainviewError
from plainview.policy.origins import origin_of
from plainview.system.state_dir import CA_FILE, DEFAULT_STATE_DIR

EXAMPLE = "https://example.com"


@dataclass(frozen=True)
class Setup:
    """How the owner runs plainview."""

    port: int
    cdp_port: int
    state_dir: Path
    policy: Path | None = None
    allow: Sequence[str] = ()
    upstream_ca: Path | None = None

    @property
    def options(self) -> list[str]:
        """With no origin and no policy given, public sites may be read."""
        state_dir = None if self.state_dir == DEFAULT_STATE_DIR else self.state_dir
        paths = {"--policy": self.policy, "--state-dir": state_dir, "--upstream-ca": self.upstream_ca}
        pairs = [("--allow", origin) for origin in self.allow or ([] if self.policy else ["*"])]
        pairs += [(option, str(path.expanduser().absolute())) for option, path in paths.items() if path]
        return [word for pair in pairs for word in pair]


def clients() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("clients.toml").read_text("utf-8"))


def settings_for(name: str, setup: Setup) -> str:
    """Raises PlainviewError for a client that is not known."""
    name, client = _find(name)
    if "server" in client:
        command: list[str] = [*_own_command(), "mcp", *setup.options, "--", *client["server"]]
        program, *arguments = command
        return json.dumps({"mcpServers": {name: {"command": program, "args": arguments}}}, indent=2) + "\n"
    port = ["--cdp-port", str(setup.cdp_port)] if client["needs"] == "browser" else ["--port", str(setup.port)]
    origins = (origin_of(pattern) for pattern in setup.allow if "*" not in pattern)
    values = {
        "proxy": f"http://127.0.0.1:{setup.port}",
        "ca": str(setup.state_dir.expanduser().absolute() / CA_FILE),
        "cdp_url": f"http://127.0.0.1:{setup.cdp_port}",
        "cdp_address": f"127.0.0.1:{setup.cdp_port}",
        "url": str(next(filter(None, origins), EXAMPLE)),
    }
    in_shell = client["language"] == "shell"
    quoted = {
        key: shlex.quote(text) if in_shell else json.dumps(text, ensure_ascii=False) for key, text in values.items()
    }
    first = " ".join(shlex.join(["plainview", client["needs"], *port, *setup.options]).splitlines())
    comment = "//" if client["language"] == "javascript" else "#"
    return f"{comment} First run: {first}\n{Template(client['text']).substitute(quoted)}"


def _find(given: str) -> tuple[str, dict[str, Any]]:
    known = clients()
    names = {alias: name for name, client in known.items() for alias in (name, *client.get("aliases", ()))}
    if name := names.get("-".join(given.lower().replace("_", " ").split())):
        return name, known[name]
    nearest = difflib.get_close_matches(given.lower(), names, 1)
    hint = f"did you mean {names[nearest[0]]}? The" if nearest else "the"
    raise PlainviewError(f"no settings for {given!r}; {hint} clients are {', '.join(known)}")


def _own_command() -> list[str]:
    """In full, since a desktop application does not have the shell's PATH."""
    script = shutil.which("plainview", path=Path(sys.executable).parent)
    return [script] if script else [sys.executable, "-m", "plainview"]
