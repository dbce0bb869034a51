"""What a command leaves unloaded can't be used by mistake, and can still be imported afterwards."""

import importlib
import os
import sys

import pytest

from plainview.system.imports import LOADING_VARIABLES, left_out, loading_variables


@pytest.fixture
def packages(tmp_path, monkeypatch):
    (tmp_path / "heavy").mkdir()
    (tmp_path / "heavy" / "__init__.py").touch()
    (tmp_path / "heavy" / "part.py").write_text("class Thing:\n    LIMIT = 3\n")
    (tmp_path / "heavyish.py").write_text("VALUE = 1\n")
    (tmp_path / "needy.py").write_text(
        "import heavyish\nfrom heavy.part import Thing\n\n"
        "def use(thing: Thing | None = None, limit=Thing.LIMIT):\n    return Thing()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("heavy", "heavy.part", "heavyish", "needy"):
        sys.modules.pop(name, None)


def test_a_feature_whose_package_was_left_out_fails_by_name(packages):
    with left_out("heavy"):
        needy = importlib.import_module("needy")
    assert needy.heavyish.VALUE == 1
    assert not isinstance(object(), needy.Thing)
    with pytest.raises(RuntimeError, match=r"heavy\.part\.Thing was not loaded"):
        needy.use()
    assert importlib.import_module("heavy.part").Thing.LIMIT == 3


def test_a_module_that_was_left_out_of_a_real_package_can_be_imported_from_it_afterwards(packages):
    with left_out("heavy.part"):
        importlib.import_module("needy")
    assert __import__("heavy", fromlist=["part"]).part.Thing.LIMIT == 3


def test_a_package_that_is_loaded_already_stays(packages):
    importlib.import_module("heavy")
    with left_out("heavy"):
        assert importlib.import_module("needy").use().LIMIT == 3


def test_the_variables_for_loading_go_afterwards_and_the_users_own_win(monkeypatch):
    own, *others = LOADING_VARIABLES
    monkeypatch.setenv(own, "7")
    for name in others:
        monkeypatch.delenv(name, raising=False)
    with loading_variables():
        assert [os.environ[name] for name in LOADING_VARIABLES] == ["7", *["1"] * len(others)]
    assert os.environ.keys() & LOADING_VARIABLES.keys() == {own}
