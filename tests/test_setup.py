"""scripts/setup on machines that lack things, played by stand-ins for Python, apt and npm."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# It finds a browser once apt or Playwright has been asked for one, and makes a venv of copies of itself.
PYTHON = """case "$*" in
    *find_chromium*) grep -qE 'apt-get install.*chromium|playwright install' calls ;;
    *playwright*) test -z "$OFFLINE" ;;
    *venv*) mkdir -p .venv/bin; cp "$0" .venv/bin/python; cp "$0" .venv/bin/pip ;;
esac"""


class Machine:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(ROOT / "scripts", folder / "scripts")
        for name in ("pyproject.toml", "constraints.txt", "calls"):
            (folder / name).touch()
        (folder / "bin").mkdir()
        for tool in ("cat", "cksum", "cp", "dirname", "env", "grep", "mkdir", "tail"):
            (folder / "bin" / tool).symlink_to(shutil.which(tool))
        self.install("bin/id", "echo 1000")
        self.install("bin/python3", "exit 1")  # Too old.

    def install(self, name, script=""):
        program = self.folder / name
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f'#!/bin/sh\necho "$0 $*" >>"$HOME/calls"\n{script}\n')
        program.chmod(0o755)

    def setup(self, *steps, **variables):
        variables |= {"HOME": str(self.folder), "PATH": str(self.folder / "bin")}
        return subprocess.run([self.folder / "scripts/setup", *steps], env=variables, capture_output=True, text=True)

    @property
    def calls(self):
        return (self.folder / "calls").read_text()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "my checkout")


@pytest.mark.parametrize(
    "place",
    ["bin/python3.13", ".pyenv/versions/3.12.1/bin/python3", ".local/share/uv/python/cpython-3.12.9/bin/python3"],
)
def test_a_newer_python_is_found_and_pip_runs_again_only_for_new_pins(machine, place):
    machine.install(place, PYTHON)
    assert machine.setup("package").returncode == 0
    assert machine.setup("package").stderr == ""
    assert machine.calls.count("pip install") == 1
    (machine.folder / "constraints.txt").write_text("rich==15.0.0\n")
    machine.setup("package")
    assert machine.calls.count("pip install") == 2


@pytest.mark.parametrize(("user", "installer"), [(0, "apt-get install"), (1000, "playwright install")])
def test_chromium_comes_from_apt_for_root_and_from_playwright_for_others(machine, user, installer):
    machine.install(".venv/bin/python", PYTHON)
    machine.install("bin/apt-get")
    machine.install("bin/id", f"echo {user}")
    assert machine.setup("chromium").returncode == 0
    assert machine.setup("chromium").returncode == 0
    assert machine.calls.count(installer) == machine.calls.count(" install ") == 1


@pytest.mark.parametrize(
    ("step", "variables", "advice"),
    [
        ("venv", {"PYTHON": "python3"}, "not Python 3.12 or later"),
        ("chromium", {"OFFLINE": "1"}, "install Chromium or Google Chrome"),
        ("npm", {}, "install Node.js"),
    ],
)
def test_a_step_that_cannot_be_done_ends_with_what_to_install(machine, step, variables, advice):
    machine.install(".venv/bin/python", PYTHON)
    result = machine.setup(step, **variables)
    assert result.returncode == 1
    assert advice in result.stderr.splitlines()[-1]
