"""Writes a report as one HTML file with no script, which only its owner can read."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2

from plainview.errors import PlainviewError


def write_html(
    path: Path, package: str, template: str, filters: Mapping[str, Callable[..., Any]], **values: Any
) -> None:
    """`template` is in the `templates` folder of `package`, and may include those here. Raises PlainviewError."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, "plainview.audit")])
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(filters)
    page = templates.get_template(template).generate(**values)
    try:
        with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if path.is_file():  # One that was there already has kept its mode.
                os.fchmod(file.fileno(), 0o600)
            file.writelines(page)
    except OSError as error:
        raise PlainviewError(f"--html {path}: {error.strerror}") from error
