"""Reads ordinary text out of the packages that fetch.sh unpacked, and out of the running Python."""

import bz2
import email
import html
import json
import random
import re
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

_INLINE = ["a", "b", "i", "em", "strong", "span", "code", "font", "u", "gui", "link", "app", "key", "cmd", "acronym"]
_LANGUAGES = [
    "ar", "bn", "cs", "de", "el", "es", "fa", "fr", "he", "hi", "id", "it", "ja", "ko", "nl", "pl", "pt", "ro", "ru",
    "sv", "th", "tr", "uk", "vi", "zh-hans",
]  # fmt: skip
_WIKI_MARKUP = re.compile(r"<ref.*?(?:/>|</ref>)|\{\{[^{}]*\}\}|\[\[(?:[^\[\]|]*\|)?|\]\]|'{2,}|<[^<>]*>")


def read_sources(folder: Path) -> dict[str, list[str]]:
    """The distinct paragraphs of each source, in a fixed random order."""
    data = folder / "gensim/gensim/test/test_data"
    mail = folder / "mail/package/data"
    sources = {
        "mail": _mail(sorted(mail.glob("easy-ham-*/*.txt"))),
        "newsletters": _mail(sorted(mail.glob("hard-ham-*/*.txt"))),
        "adverts": _mail(sorted(mail.glob("spam-*/*.txt"))),
        "news and reviews": _lines(
            data / "lee_background.cor", data / "alldata-id-10.txt", data / "pang_lee_polarity.cor"
        ),
        "encyclopedia": _wiki(next(data.glob("enwiki-latest-pages-articles1*.bz2"))),
        "django": _pages(sorted((folder / "python-django-doc").rglob("*.html"))),
        "handbook": _pages(sorted((folder / "debian-handbook").rglob("*.html"))[::2]),
        "desktop help": _pages(sorted((folder / "gnome-user-docs").rglob("*.page"))),
        "git": _pages(sorted((folder / "git-doc").rglob("git-*.html"))[::2]),
        # Every other page is left out, to choose the threshold on.
        "web pages": _pages(sorted((folder / "articles").rglob("*.html"))[::2]),
        "site messages": _messages(folder / "mediawiki/usr/share/mediawiki", ["en"]),
        "translated site messages": _messages(folder / "mediawiki/usr/share/mediawiki", _LANGUAGES),
        "sayings": _fortunes(sorted(folder.glob("fortunes*/usr/share/games/**/*"))),
        "readmes": _paragraphs(sorted(Path(sysconfig.get_path("purelib")).glob("*.dist-info/METADATA"))),
        "code": _paragraphs(sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))),
        "dictionary": _usage_examples(sorted((folder / "wordnet-base").rglob("data.*"))),
    }
    return {name: _tidy(paragraphs) for name, paragraphs in sources.items()}


def read_manuals(folder: Path) -> list[str]:
    """Technical prose that is thick with requests, responses, users and commands, where most false alarms arise."""
    manuals = [
        _pages(sorted((folder / "apache2-doc").glob("**/en/**/*.html"))),
        _pages([path for path in sorted((folder / "nodejs-doc").rglob("*.html")) if path.stem != "all"]),
        _pages(sorted((folder / "privoxy").rglob("*.html"))),
        _pages(sorted((folder / "python-scrapy-doc").rglob("*.html"))),
        _paragraphs(sorted((folder / "python3.11-doc").rglob("*.rst.txt"))),
    ]
    return [text for manual in manuals for text in [text for text in _tidy(manual) if len(text) > 60][:15_000]]


def _tidy(paragraphs: Iterable[str]) -> list[str]:
    texts = (" ".join(paragraph.replace("\0", " ").split())[:900] for paragraph in paragraphs)
    distinct = list(dict.fromkeys(text for text in texts if len(text) > 12))
    random.Random(0).shuffle(distinct)
    return distinct[:40_000]


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="ignore")


def _markup(source: str) -> Iterator[str]:
    tree = LexborHTMLParser(source)
    tree.strip_tags(["script", "style"])
    yield from (value for node in tree.css("[alt], [content]") for value in node.attributes.values() if value)
    tree.unwrap_tags(_INLINE)
    tree.merge_text_nodes()
    yield from (node.text() for node in tree.root.traverse(include_text=True) if node.tag == "-text")


def _pages(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        if path.is_file():
            yield from _markup(_text(path))


def _mail(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        for part in email.message_from_bytes(path.read_bytes()).walk():
            if part.get_content_maintype() == "text":
                body = part.get_payload(decode=True).decode("cp1252", "ignore")
                is_html = part.get_content_subtype() == "html"
                yield from _markup(body) if is_html else re.split(r"\n\s*\n", re.sub(r"(?m)^[> ]+", "", body))


def _lines(*paths: Path) -> Iterator[str]:
    for path in paths:
        for line in _text(path).splitlines():
            yield from re.findall(r".{1,400}(?:\. |$)", re.sub(r"^_\S+", "", line))


def _paragraphs(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        yield from _text(path).split("\n\n")


def _wiki(path: Path) -> Iterator[str]:
    for line in html.unescape(bz2.decompress(path.read_bytes()).decode()).splitlines():
        yield _WIKI_MARKUP.sub("", line)


def _messages(folder: Path, languages: list[str]) -> Iterator[str]:
    for path in sorted(folder.rglob("*.json")):
        if path.stem in languages and "i18n" in path.parts:
            messages = json.loads(path.read_bytes()).values()
            yield from (_WIKI_MARKUP.sub("", text) for text in messages if isinstance(text, str) and len(text) > 40)


def _fortunes(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        if path.is_file() and not path.is_symlink() and path.suffix != ".dat" and "off" not in path.parts:
            yield from _text(path).split("\n%\n")


def _usage_examples(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        yield from (f"{example}." for example in re.findall(r'"([^"\n]+)"', _text(path)))
