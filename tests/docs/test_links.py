"""Every relative link, anchor and path of the repository that the manual names is there."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.unit

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("certs/*.md"), *ROOT.glob("docs/**/*.md")])
FOLDERS = "addons|benchmarks|certs|docker|docs|examples|policy|scripts|soak|src|tests|training"
PATH = re.compile(rf"(?<![\w/.:$~-])(?:{FOLDERS})/[\w./-]*")
IN_PACKAGE = re.compile(r"`(\w+/[\w/]*(?:\.py|\.toml|/))`")
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose_of(page):
    return re.sub(r"^(```+).*?^\1$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in LINK.findall(prose_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


@each_page
def test_paths_exist(page):
    """A path starts at the repository's root, or at a folder of the package that the page has named."""
    text = page.read_text("utf-8")
    paths = {path.rstrip(".") for path in PATH.findall(text)}
    starts = [ROOT, page.parent, ROOT / "src/plainview", *(ROOT / path for path in paths if path.startswith("src/"))]
    if page.parent.name == "internals":
        paths |= set(IN_PACKAGE.findall(text))
    assert [path for path in paths if not any((start / path).exists() for start in starts)] == []


def test_the_pages_that_the_code_names_exist():
    files = (file for folder in ("src", "docker", "benchmarks") for file in (ROOT / folder).rglob("*"))
    texts = (file.read_text("utf-8") for file in files if file.suffix in (".py", ".toml", ".yaml", ".md"))
    named = {page for text in texts for page in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / path for path, _ in LINK.findall(prose_of(ROOT / "README.md"))}
    assert [str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md") if page not in linked] == []


def test_the_glossary_stays_short():
    assert 0 < len(re.findall(r"^\| \*\*", prose_of(ROOT / "docs/glossary.md"), re.MULTILINE)) <= 20
