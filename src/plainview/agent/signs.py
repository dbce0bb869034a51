"""What labels and addresses say about a step. Requests have signs of their own, in policy/kinds.toml."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote

from plainview.agent.target import Target
from plainview.detect.invisible import INVISIBLE
from plainview.policy.kinds import built_in_kinds
from plainview.policy.origins import split_url
from plainview.policy.phrases import Phrases, words_of

# A label is an order when it starts with its verb. An agent's description has a few words before that.
_LEAD = r"(?:(?:click|press|tap|on|the|a|yes|ok|confirm|and|permanently|really|button|to|jetzt) )*"
_ORDERS = {
    "payment": r"pay|buy|purchase|donate|(?:place|submit|complete|confirm|send|make) (?:\w+ )?(?:order|payment|purchase"
    r"|money|transfer|bid)|transfer (?:money|funds)|order now|kaufen|bezahlen|zahlungspflichtig|payer|acheter|pagar"
    r"|comprar",
    "deletion": r"delete|erase|destroy|wipe|purge|empty (?:\w+ )?(?:trash|bin)|(?:close|remove|deactivate|terminate)"
    r" (?:\w+ )?(?:account|user|member|repository|project)|(?:\w+ )?löschen|supprimer|eliminar|borrar",
    "oauth-grant": r"authori[sz]e|(?:grant|allow) access|autorisieren|autoriser|autorizar",
}
_LABELS = {kind: re.compile(rf"{_LEAD}(?:{words})\b") for kind, words in _ORDERS.items()}
_ASSENT = re.compile(r"(?:ok|okay|yes|confirm|continue|proceed|allow|accept|approve|agree|grant|remove|i understand)\b")
_QUESTIONS = {
    "deletion": re.compile(r"\b(?:delete|deleted|deleting|erase|permanently remove)\b"),
    "payment": re.compile(r"\b(?:will be charged|confirm (?:\w+ )?(?:payment|purchase|transfer))\b"),
    "oauth-grant": re.compile(r"\b(?:wants|would like|is requesting) (?:\w+ ){0,2}access (?:to )?your\b"),
}
_CONSENT_URL = re.compile(r"[?&]client_id=|/oauth2?/(?:\w+/)?(?:auth|consent)", re.IGNORECASE)
_MANUAL = re.compile(
    r"(?:^|/)(?:docs?|documentation|help|support|wiki|ref|reference|manual|guides?|topics|blog|learn|developers?"
    r"|tutorials?|questions|tags?|blob|tree|latest|stable)[./]"
)
_SETTINGS = re.compile(r"[/#](?:(?:account|user|my)[-_]?)?(?:settings|preferences|prefs)(?:\.(?:php|aspx?))?(?:[/#]|$)")
_DELETING = re.compile(r"[/=](?:delete|destroy|remove|trash)(?:\.php)?(?:[/?&]|$)")
_FILE = re.compile(r"\.(?:exe|msi|msix|dmg|pkg|deb|rpm|apk|appimage|iso|jar|crx|xpi|zip|7z|rar|tgz|tar\.\w{2,3})$")
_PASSWORD_NAMES = Phrases((phrase, True) for phrase in built_in_kinds()["password"].fields)
_UNSEEN = re.compile(f"[{INVISIBLE}]")
_SEARCH_NAMES = frozenset({"q", "s", "query", "search", "keyword", "keywords"})


def kinds_of_labels(labels: Iterable[str], target: Target) -> set[str]:
    """A button that only says "OK" means what its dialog asks."""
    said = [_plain(label) for label in labels]
    kinds = {kind for kind, order in _LABELS.items() if any(map(order.match, said))}
    if any(map(_ASSENT.match, said)):
        kinds |= {kind for kind, question in _QUESTIONS.items() if question.search(_plain(target.context))}
        if _CONSENT_URL.search(target.url) and not any("cookie" in label for label in said):
            kinds.add("oauth-grant")
    return kinds


def is_settings_page(url: str) -> bool:
    return bool(_SETTINGS.search(_place(url))) and not _is_manual(url)


def is_deleting_link(url: str) -> bool:
    return bool(_DELETING.search(url.lower())) and not _is_manual(url)


def is_file(url: str) -> bool:
    return bool(_FILE.search(_path(url))) and not _is_manual(url)


def is_password_field(target: Target) -> bool:
    """Also one that shows what is typed, or that only its style masks."""
    if target.type == "password" or target.is_masked or re.search("password|one-time-code", target.autocomplete):
        return True
    names = [words for name in (target.name, *target.labels) if len(words := words_of(name)) <= 3]
    return target.tag == "input" and target.is_editable and any(_PASSWORD_NAMES.find([words]) for words in names)


def is_search_box(target: Target) -> bool:
    if not target.is_editable or is_password_field(target):
        return False
    is_named = target.name.lower() in _SEARCH_NAMES or any(
        _plain(label).startswith("search") for label in target.labels
    )
    return target.type == "search" or target.role == "searchbox" or target.in_search or is_named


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
