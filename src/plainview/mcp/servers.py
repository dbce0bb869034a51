"""The table of known servers, and telling from a command line which one it starts."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from plainview.errors import PlainviewError
from plainview.secrets.phrases import words_of

OTHER = "other"

# "act" is an ordinary action with no element to look at; "blind" lands somewhere on the page that can't be known.
type Verb = Literal[
    "read", "navigate", "back", "scroll", "hover", "screenshot", "click", "type", "select", "press", "drag", "drop",
    "dialog", "act", "blind", "code", "upload", "save",
]  # fmt: skip

_CONTAINERS = ("docker", "podman", "nerdctl")
_SHELLS = ("sh", "bash", "zsh", "dash")
_VERSION = re.compile(r"(?<=.)[@=<>~\[].*")


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Evaluator(Table):
    """The server's own tool for running a function on an element that one of its references names."""

    tool: str
    # Arguments that are copied from the call: those that name the page, and those that name the element.
    context: tuple[str, ...] = ()
    pointers: tuple[str, ...] = ()
    # An argument that names the element, and goes into the tool's list of `args`.
    listed_pointer: str = ""
    extra: dict[str, Any] = {}


class Server(Table):
    name: str
    programs: tuple[str, ...] = ()
    browser: bool = True
    # Added to the command; a default flag only if the command does not set it.
    flags: tuple[str, ...] = ()
    default_flags: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    files: dict[str, str] = {}
    # With these the server would use another browser or proxy, or serve on a port where nothing is checked.
    refused_flags: tuple[str, ...] = ()
    refused_variables: tuple[str, ...] = ()
    evaluator: Evaluator | None = None
    # An argument that holds an element's DevTools node id.
    node_argument: str = ""
    tools: dict[Verb, tuple[str, ...]] = {}
    # Arguments that make any tool do something more.
    arguments: dict[str, Verb] = {}
    # Tools that would work outside the proxy, each with what to tell the agent.
    refused_tools: dict[str, str] = {}
    # Patterns for the server's own advice to the model, which the detector would take for a page's orders.
    own_words: tuple[str, ...] = ()
    # Where the server itself makes the browser load from. A refusal there says nothing of the page.
    own_requests: tuple[str, ...] = ()

    @cached_property
    def verbs(self) -> dict[str, Verb]:
        return {tool: verb for verb, tools in self.tools.items() for tool in tools}

    def verb_of(self, tool: str) -> Verb:
        """A tool that the table does not list is an action, whatever it says of itself."""
        from plainview.policy.parse.mcp import kinds_in_name  # The server is started before the policy loads.

        if tool in self.verbs:
            return self.verbs[tool]
        if kinds := kinds_in_name(tool):
            return "code" if "code" in kinds else "upload"
        return "save" if "download" in words_of(tool) else "act"

    def with_reads(self, tools: Sequence[str]) -> "Server":
        """The same server, with tools that its owner says only read or navigate."""
        unknown = [tool for tool in tools if tool not in self.verbs]
        table = self.tools | {"navigate": (*self.tools.get("navigate", ()), *unknown)}
        return Server.model_validate(self.model_dump() | {"tools": table})

    def position_in(self, command: Sequence[str]) -> int | None:
        """Which word of the command names this server. Later words are its own flags."""
        names = map(_names, command, ["", *command])
        return next((index for index, some in enumerate(names) if not some.isdisjoint(self.programs)), None)


@cache
def known_servers() -> dict[str, Server]:
    tables = tomllib.loads(files(__package__).joinpath("servers.toml").read_text("utf-8"))
    return {name: Server(name=name, **table) for name, table in tables.items()}


def recognise(command: Sequence[str], chosen: str | None = None) -> Server:
    """Raises PlainviewError if the server would be out of plainview's reach."""
    servers = known_servers()
    if chosen:
        if server := servers.get(chosen.strip().lower()):
            return server
        raise PlainviewError(f"--server: {chosen!r} is not one of {', '.join(servers)}")
    program = Path(command[0]).name
    if program in _CONTAINERS:
        raise PlainviewError(f"a server that {program} starts can't reach the proxy on loopback; run it directly")
    words = " ".join(command).split() if program in _SHELLS else command
    found = [(at, name) for name, server in servers.items() if (at := server.position_in(words)) is not None]
    server = servers[min(found)[1] if found else OTHER]
    if found and program in _SHELLS and "-c" in command:
        raise PlainviewError(f"{server.name} can't be attached inside a shell's script; give its command directly")
    return server


def _names(word: str, previous: str) -> set[str]:
    """What a word could be called as a package: `@playwright/mcp@1`, `bin/playwright-mcp`, `node_modules/x/cli.js`."""
    word = word.lower().removeprefix("--package=").removeprefix("--from=")
    names = {_VERSION.sub("", word), *re.findall(r"node_modules/((?:@[^/]+/)?[^/]+)", word)[-1:]}
    # The last part of a path names a program, unless the path is an option's value or a scoped package.
    is_program = not (previous.startswith("--") and previous != "--") and not word.startswith(("@", "-"))
    return names | {Path(word).name} if is_program else names
