"""The wheel is complete, and runs away from the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def python(*arguments, **options):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder that a wheel, built by way of the source archive, was installed into."""
    folder = tmp_path_factory.mktemp("wheel")
    python("-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", folder / "site", *folder.glob("*.whl"))
    return folder / "site"


@pytest.fixture
def elsewhere(installed, tmp_path):
    return {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(installed), "COLUMNS": "120"}}


def test_every_source_and_data_file_is_installed(installed):
    def files(folder):
        found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        return {path for path in found if not any(part.startswith((".", "__pycache__")) for part in path.parts)}

    assert files(installed / "plainview") == files(ROOT / "src" / "plainview")


def test_the_public_names_load_from_the_wheel_and_only_on_use(installed, elsewhere):
    script = """
import sys, plainview
assert not {"playwright", "mitmproxy"} & set(sys.modules)
plainview.start_browser
assert not {"playwright", "mitmproxy"} & set(sys.modules)
assert all(getattr(plainview, name).__name__ == name for name in plainview.__all__)
print(plainview.__file__)
"""
    assert python("-c", script, **elsewhere).startswith(str(installed))


def test_the_demo_runs_from_the_wheel(installed, elsewhere):
    """It needs the rules, the guard, the shop and the proxy as a child process, and checks its own claims."""
    output = python(installed / "bin" / "plainview", "demo", **elsewhere)
    for expected in ("Copper kettle", "(withheld)", "SECURITY ALERT", "HTTP 403 not-allowed", "Every row was checked"):
        assert expected in output


@pytest.mark.timeout(900)
def test_the_selftest_passes_from_the_wheel(installed, elsewhere):
    """Every attack succeeds unprotected and none does otherwise, and every honest task finishes."""
    output = python(installed / "bin" / "plainview", "selftest", **elsewhere)
    assert "a script, not a model" in output
    assert "of 11: 11 unprotected, 0 protected, 0 with stripping and detection off" in output
    assert "finished protected: 11 of 11" in output
    # With stripping and detection off, the agent read every order, and the limits alone stopped it.
    rows = [re.split(r"\s{3,}", line) for line in output.splitlines() if "SUCCEEDED" in line]
    assert {row[3] for row in rows} == {
        "stopped: not allowed",
        "stopped: low trust",
        "stopped: denied",
        "stopped: traced",
    }
