"""No command keeps only the last value of an option that is given twice."""

import pytest
from typer.core import TyperOption
from typer.main import get_command
from typer.testing import CliRunner

from plainview.audit import AuditLog
from plainview.cli import build_app
from plainview.errors import PlainviewError

APP = build_app()


def run(*arguments):
    return CliRunner().invoke(APP, [*map(str, arguments)], catch_exceptions=False)


def commands(command, path=()):
    yield path, command
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, (*path, name))


def test_every_option_that_takes_one_value_refuses_two():
    tried = 0
    for path, command in commands(root := get_command(APP)):
        for option in command.params:
            if (
                isinstance(option, TyperOption)
                and not option.multiple
                and (option.secondary_opts or not option.is_flag)
            ):
                name = option.opts[0]
                twice = [name, *option.secondary_opts] if option.is_flag else [name, "1", f"{name}=2"]
                with pytest.raises(Exception, match="was given several"):
                    root.main([*path, *twice], standalone_mode=False)
                tried += 1
    assert tried > 80


def test_verify_checks_each_folder_with_its_own_key(tmp_path):
    for name in "ab":
        with AuditLog(tmp_path / name) as log:
            log.append("request", url="https://example.test/one")
    both = ("audit", "verify", "--state-dir", tmp_path / "a", "--state-dir", tmp_path / "b")
    keys = [f"--public-key={tmp_path / name}/audit.pub" for name in "ab"]
    assert [run(*both, *given).exit_code for given in ([], keys, keys[::-1], ["--json", "--json"])] == [0, 0, 1, 0]
    with pytest.raises(PlainviewError, match="once for each"):
        run(*both, keys[0])
    (file := tmp_path / "a" / "audit.jsonl").write_text(file.read_text().replace("/one", "/two"))
    result = run(*both)
    assert result.exit_code == 1 and f"{tmp_path / 'a'} does not verify" in result.output
    assert f"{tmp_path / 'b'} is intact" in result.output
