"""The generated pages say what the code says, and the code gives them something to say."""

import ast
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.unit

ROOT = Path(__file__).parents[2]
generator = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/generate_docs.py")))
USES_THE_ENVIRONMENT = re.compile(r"\benviron\b|getenv|envvar|secret_from_env|deployment_secret")
NOT_VARIABLES = {"FRAGMENT_SIZE"}
READ_BY_NAME = re.compile(r"""(?:environ\.\w+\(|environ\[|getenv\(|envvar=)\s*"(\w+)"|\b(PLAINVIEW_[A-Z_]*[A-Z])\b""")


@pytest.mark.parametrize("page", generator.PAGES)
def test_the_page_is_up_to_date(page):
    assert (generator.FOLDER / page).read_text("utf-8") == generator.PAGES[page](), "run: make docs"


def test_every_option_has_help():
    options = ((name, each) for name, command in generator.commands() for each in generator.parameters_of(command))
    assert [(name, each.name) for name, each in options if not each.help] == []


def variables_in(source):
    """A name may reach os.environ through a constant or a loop, so any that looks like a variable's counts there."""
    names = {name for match in READ_BY_NAME.findall(source) for name in match if name}
    if USES_THE_ENVIRONMENT.search(source):
        strings = (node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
        names |= {text for text in strings if isinstance(text, str) and re.fullmatch(r"[A-Z]+_[A-Z_]+", text)}
    return names - NOT_VARIABLES


def test_a_variable_is_found_however_it_is_read():
    source = 'NAME = "SOME_DIR"\nos.environ.get(NAME) or os.environ["EDITOR"] or os.getenv("pager")'
    assert variables_in(source) == {"SOME_DIR", "EDITOR", "pager"}


def test_the_variables_in_the_code_are_those_that_are_listed():
    listed = {name for group in generator.variable_groups() for names in group["variables"] for name in names.split()}
    sources = [file.read_text("utf-8") for file in (ROOT / "src").rglob("*.py")]
    assert set().union(*map(variables_in, sources)) - listed == set(), "add them to src/plainview/system/variables.toml"
    words = set(re.findall(r"\w+", " ".join(sources) + (ROOT / "src/plainview/mcp/servers.toml").read_text("utf-8")))
    assert listed - words == set(), "the code no longer uses these"
