"""Every module loads, and every command has its help."""

import importlib
import pkgutil

import typer.main
from typer.testing import CliRunner

import plainview
from plainview.cli import build_app

OCR = ("contrast", "engine", "lettering", "ocr", "patches", "screens")
# A program, and what needs an extra.
SKIPPED = ("__main__", ".audit.shipping.otlp", *(f".image.{name}" for name in OCR))


def test_every_module_can_be_imported():
    names = [module.name for module in pkgutil.walk_packages(plainview.__path__, "plainview.")]
    assert all(importlib.import_module(name) for name in names if not name.endswith(SKIPPED))


def test_every_command_prints_its_help():
    def paths(command, *path):
        yield path
        for name, child in getattr(command, "commands", {}).items():
            yield from paths(child, *path, name)

    app = build_app()
    for path in paths(typer.main.get_command(app)):
        result = CliRunner().invoke(app, [*path, "--help"])
        assert result.exit_code == 0 and "Usage" in result.output, path
