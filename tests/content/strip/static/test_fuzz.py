"""Seeded properties of the whole pass, over CSS that is mangled in ways that still look like CSS."""

import contextlib
import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser
from support.concealing_pages import generate
from support.css_cases import CASES

from plainview.content.css.declarations import NAMES
from plainview.content.strip.static import find_hidden
from plainview.content.values import Document, MissingSheetsError, UnreadableError

URL = "https://example.test/"
TOKEN = re.compile(r"[\w.%#-]+|.", re.DOTALL)
ODDITIES = [
    "",
    " ",
    "\\",
    "\\0",
    "\n",
    "/*",
    "'",
    "?",
    "0",
    "-1",
    "1e999",
    "-1e999px",
    "1e-999",
    "nan",
    "²",
    "var(--x)",
]
ODDITIES += ["calc(1/0)", "calc(infinity*1px)", "attr(x)", "inherit", "initial", "()", ",", "/", "&", "9" * 5000]
TOKENS = sorted({token for case in CASES for token in TOKEN.findall(case.page)})


VALUE = re.compile(r"(?<=[:(, =])[-#.\d][\w.%]*|(?<=:)[a-z-]+(?=[;}])")
VALUES = sorted({value for case in CASES for value in VALUE.findall(case.page)})
NAME = re.compile(r'(?<=[{;"])[a-z-]+(?=:)')
PROPERTIES = sorted(NAMES)


def _other_value(chance):
    return chance.choice(chance.choice([ODDITIES, VALUES]))


def mangled(seed):
    chance = random.Random(seed)
    cases = chance.sample(CASES, chance.randint(1, 3))
    markup = "".join(re.sub(r"(</\w+>)+$", "", case.page) for case in cases)
    markup += generate(seed, rows=1).html.replace("sheet.css", "")
    markup = VALUE.sub(lambda value: _other_value(chance) if chance.random() < 0.1 else value[0], markup)
    markup = NAME.sub(lambda name: chance.choice(PROPERTIES) if chance.random() < 0.1 else name[0], markup)
    tokens = TOKEN.findall(markup)
    for _ in range(chance.randint(0, 5)):
        start = chance.randrange(len(tokens))
        tokens[start : start + chance.randint(0, 1)] = [chance.choice(chance.choice([ODDITIES, TOKENS]))]
    return "".join(tokens)


def survives(markup, **options):
    tree = LexborHTMLParser(markup, scripting=True, **options)
    before = tree.html
    with contextlib.suppress(MissingSheetsError, UnreadableError):
        found = find_hidden(tree, URL, {})
        assert len({item.node.mem_id for item in found}) == len(found)
    assert tree.html == before


def test_mangled_pages():
    """Only the two named errors are ever raised, no node is listed twice, and the tree stays as it was."""
    for seed in range(1500):
        survives(mangled(seed), is_fragment=seed % 5 == 0)


@settings(max_examples=200)
@given(st.text(st.sampled_from("{}()[];:,@&!\\/*'\" \n.#-ap1") | st.characters(codec="utf-8")))
def test_arbitrary_text_as_css(css):
    """The same holds for text that is nothing like CSS, wherever CSS is read."""
    survives(f"<style>{css}</style><style>@media {css}</style><p style='color:{css}' class=a>a")


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_spelling_changes_no_verdict(seed):
    """Comments, line ends and the case of property names mean nothing to a browser."""
    page = generate(seed)

    def verdicts(sheet):
        found = find_hidden(LexborHTMLParser(page.html), URL, {URL + "sheet.css": Document(sheet.encode())})
        return [(item.node.text_content, item.reason) for item in found]

    shouted = re.sub(r"(?<=[{;])[a-z-]+(?=:)", lambda name: name[0].upper(), page.sheet)
    assert verdicts(re.sub(r"[{};]", r"/* }{ */\g<0>\r\n", shouted)) == verdicts(page.sheet)
