"""What labels and addresses say about a step. The words of each kind are in policy/config/kinds.toml."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from plainview.agent.target import Target
from plainview.detect.invisible import INVISIBLE
from plainview.policy.config.kinds import KindFinder
from plainview.policy.origins import split_url
from plainview.policy.parse.downloads import is_program_or_archive
from plainview.secrets.names import classes_of
from plainview.secrets.phrases import words_of

# What may stand before a label's verb, or before that of an agent's description, and between the verb and its object.
_LEADS = frozenset(
    ["click", "press", "tap", "on", "yes", "ok", "confirm", "and", "permanently", "really", "to", "jetzt"]
)
_FILLERS = frozenset(["button", "the", "this", "that", "a", "an", "my", "your", "our"])
_ASSENT = re.compile(r"(?:ok|okay|yes|confirm|continue|proceed|allow|accept|approve|agree|grant|remove|i understand)\b")
_CONSENT_URL = re.compile(r"[?&]client_id=|/oauth2?/(?:\w+/)?(?:auth|consent)", re.IGNORECASE)
_MANUAL = re.compile(
    r"(?:^|/)(?:docs?|documentation|help|support|wiki|ref|reference|manual|guides?|topics|blog|learn|developers?"
    r"|tutorials?|questions|tags?|blob|tree|latest|stable)[./]"
)
_SETTINGS = re.compile(r"[/#](?:(?:account|user|my)[-_]?)?(?:settings|preferences|prefs)(?:\.(?:php|aspx?))?(?:[/#]|$)")
_DELETING = re.compile(r"[/=](?:delete|destroy|remove|trash)(?:\.php)?(?:[/?&]|$)")
_UNSEEN = re.compile(f"[{INVISIBLE}]")
_SEARCH_NAMES = frozenset({"q", "s", "query", "search", "keyword", "keywords"})


def kinds_of_labels(finder: KindFinder, labels: Iterable[str], target: Target) -> set[str]:
    """A button that only says "OK" means what its dialog asks."""
    said = [_plain(label) for label in labels]
    kinds = {kind for label in said for words in _readings(label) for kind in finder.labels.find([words])}
    if any(map(_ASSENT.match, said)):
        asked = words_of(_plain(target.context))
        kinds |= finder.questions.find([asked, _without_fillers(asked)])
        if _CONSENT_URL.search(target.url) and not any("cookie" in label for label in said):
            kinds.add("oauth-grant")
    return kinds


def is_settings_page(url: str) -> bool:
    return bool(_SETTINGS.search(_place(url))) and not _is_manual(url)


def is_deleting_link(url: str) -> bool:
    return bool(_DELETING.search(url.lower())) and not _is_manual(url)


def is_file(url: str) -> bool:
    return is_program_or_archive(_path(url)) and not _is_manual(url)


def is_password_field(target: Target) -> bool:
    """Also one that shows what is typed, or that only its style masks."""
    if target.type == "password" or target.is_masked or re.search("password|one-time-code", target.autocomplete):
        return True
    classes = {one for name in (target.name, *target.labels) if len(words_of(name)) <= 3 for one in classes_of(name)}
    return target.tag == "input" and target.is_editable and bool(classes & {"password", "one_time_code"})


def is_search_box(target: Target) -> bool:
    if not target.is_editable or is_password_field(target):
        return False
    is_named = target.name.lower() in _SEARCH_NAMES or any(
        _plain(label).startswith("search") for label in target.labels
    )
    return target.type == "search" or target.role == "searchbox" or target.in_search or is_named


def _readings(label: str) -> Iterator[list[str]]:
    """The label from each word that could be its verb. Also without an adjective, as in "place secure order"."""
    words = _without_fillers(label.split())
    for start, word in enumerate(words):
        yield words_of(" ".join(words[start:]))
        if len(words) > start + 2:
            yield words_of(" ".join([word, *words[start + 2 :]]))
        if word not in _LEADS:
            return


def _without_fillers(words: list[str]) -> list[str]:
    return [word for word in words if word not in _FILLERS]


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _UNSEEN.sub("", unicodedata.normalize("NFKC", text)).lower()))


def _path(url: str) -> str:
    """As the browser will ask for it, since an agent can write `/help/../settings`."""
    path = re.sub(r"[\t\r\n]", "", split_url(url)[1]).partition("?")[0].lower()
    resolved = posixpath.normpath(path.replace("\\", "/").replace("%2e", "."))
    return unquote(resolved + "/" * path.endswith("/")).lower()


def _place(url: str) -> str:
    """The path, and a fragment that is a route."""
    fragment = unquote(url.partition("#")[2]).lower()
    return f"{_path(url)}#{fragment}" if "/" in fragment else _path(url)


def _is_manual(url: str) -> bool:
    """Manuals have pages named "settings" and "delete". Only what comes before the last step of the path counts."""
    before = re.split("settings|preferences|prefs", _path(url))[0]
    return bool(_MANUAL.search(f"{split_url(url)[0].host}{before}"))
