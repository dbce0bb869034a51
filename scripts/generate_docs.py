"""Rewrites the generated pages of the manual. Run it with the Python that plainview is installed in, or `make docs`."""

import inspect
import tomllib
from collections.abc import Callable, Iterator
from enum import EnumType
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

from plainview.cli import build_app
from plainview.policy.explain.docs_generator import reference
from plainview.system.state_dir import DEFAULT_STATE_DIR

FOLDER = Path(__file__).parents[1] / "docs/reference"


def commands() -> Iterator[tuple[str, Any]]:
    """Each command and group of commands with its full name, in the order of the alphabet."""

    def below(name: str, command: Any) -> Iterator[tuple[str, Any]]:
        yield name, command
        for word, child in sorted(getattr(command, "commands", {}).items()):
            if not child.hidden:
                yield from below(f"{name} {word}", child)

    return below("plainview", typer.main.get_command(build_app()))


def parameters_of(command: Any) -> list[Any]:
    return [parameter for parameter in command.params if not parameter.hidden]


def variable_groups() -> list[dict[str, Any]]:
    return tomllib.loads(files("plainview.system").joinpath("variables.toml").read_text("utf-8"))["groups"]


def command_page() -> str:
    _, *named = commands()
    index = (
        [f"[`{name}`](#{name.replace(' ', '-')})", command.help.partition(". ")[0].partition("\n\n")[0].rstrip(".")]
        for name, command in named
        if name.count(" ") == 1
    )
    parts = [
        "# Commands",
        _notice("the commands in src/plainview/cli/"),
        "Every command takes `--help`, and `plainview --version` prints the version. On an error, a command prints\n"
        "the cause and exits with 2. Some options can also be set by an [environment variable](environment.md).",
        _table(["Command", "What it does"], index),
    ]
    for name, command in named:
        parts += [f"{'#' * len(name.split())} {name}", inspect.cleandoc(command.help)]
        if parameters := parameters_of(command):
            arguments = [each.metavar for each in parameters if each.param_type_name == "argument"]
            parts.append(f"```\n{' '.join([name, '[OPTIONS]', *arguments])}\n```")
            parts.append(_table(["Argument or option", "Default", "Meaning"], map(_parameter_row, parameters)))
    return "\n\n".join(parts) + "\n"


def _parameter_row(parameter: Any) -> list[str]:
    if parameter.param_type_name == "argument":
        return [f"`{parameter.metavar}`", "", parameter.help or ""]
    value = "" if parameter.is_flag else f" {parameter.metavar or _choices(parameter) or parameter.name.upper()}"
    names = ", ".join(f"`{name}{value}`" for name in (*parameter.opts, *parameter.secondary_opts))
    notes = [
        parameter.help or "",
        "It may be repeated." if parameter.multiple and "repeat" not in (parameter.help or "").lower() else "",
        f"Also `{parameter.envvar}`." if parameter.envvar else "",
    ]
    return [names, _default(parameter), " ".join(notes)]


def _choices(parameter: Any) -> str:
    annotation = parameter.type_descriptor.annotation
    if isinstance(annotation, EnumType):
        return "|".join(choice.value for choice in annotation)
    return "|".join(get_args(annotation)) if get_origin(annotation) is Literal else ""


def _default(parameter: Any) -> str:
    default = getattr(parameter.default, "value", parameter.default)
    if default == DEFAULT_STATE_DIR:  # It differs from one machine to the next.
        return "`~/.local/state/plainview`"
    return "" if parameter.is_flag or default in (None, "") else f"`{default}`"


def environment_page() -> str:
    options = {each.envvar: each.opts[0] for _, command in commands() for each in parameters_of(command)}
    parts = ["# Environment variables", _notice("src/plainview/system/variables.toml")]
    for group in variable_groups():
        rows = (
            [
                ", ".join(f"`{name}`" for name in names.split()),
                f"{meaning} The option is `{options[names]}`." if names in options else meaning,
            ]
            for names, meaning in group["variables"].items()
        )
        parts += [f"## {group['title']}", group["about"], _table(["Variable", "Meaning"], rows)]
    return "\n\n".join(parts) + "\n"


def _notice(source: str) -> str:
    return f"<!-- Generated from {source} by `make docs`. -->"


def _table(head: list[str], rows: Iterator[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(head), "|---" * len(head) + "|", *map(line, rows)])


PAGES: dict[str, Callable[[], str]] = {
    "commands.md": command_page,
    "environment.md": environment_page,
    "policy.md": reference,
}

if __name__ == "__main__":
    for page, generate in PAGES.items():
        (FOLDER / page).write_text(generate(), "utf-8")
