"""An approved request may only show a page that asks "Are you sure?". Its approval then covers that page's form."""

import hashlib
import json
import re
from collections.abc import Callable
from urllib.parse import unquote

from plainview.policy.actions.classify import ParsedRequest
from plainview.policy.parse.body import Field, read_query
from plainview.policy.request import Request
from plainview.secrets.names import classes_of
from plainview.secrets.phrases import words_of

_ASSENT = frozenset({"", "1", "on", "true"})
_ASSENT_NAME = re.compile(r"_?(?:confirm(?:ed|ation)?|sure)", re.IGNORECASE)
# With the words of the address, these make a button's label, such as "Yes, cancel this trip".
_LABEL_WORDS = frozenset(words_of("ok okay yes confirm confirmed continue proceed submit I'm am sure it this the my"))
_LABEL = re.compile(r"[A-Za-z ,.!'\u2019]{1,60}")
# A button, the method that the form stands for, or the page to return to.
_MECHANICS = re.compile(
    r"_?(?:method|submit|commit|confirm\w{0,12}|sure|button|op|utf8|next|(?:wp_http_)?referr?er|(?:return|redirect)\w{0,4})",
    re.IGNORECASE,
)


def confirmable(request: Request, kinds: frozenset[str], redact: Callable[[str], str]) -> str:
    """What an approved request said, to be kept for `only_confirms`. Empty if it can't lead to a confirmation.

    Of a GET that is its target, and of a form digests. A form may have acted already, so it must be a deletion,
    which does no more when it is repeated.
    """
    if not kinds or request.label == "subresource" or request.is_message:
        return ""
    if request.method == "GET":
        return redact(request.target)
    form = ParsedRequest(request)
    if request.method != "POST" or kinds != {"deletion"} or any(map(_says_yes, form.fields)):
        return ""
    fields_set = [field for field in form.fields if field[1] not in ("", "0")]
    return f"{_digest(request, form.fields)} {_digest(request, fields_set)}"


def only_confirms(approved: str, request: Request) -> bool:
    """Whether a form says nothing that the person did not see in the request which they approved."""
    if request.method != "POST":
        return False
    return _confirms_address(approved, request) if approved.startswith("/") else _confirms_form(approved, request)


def _confirms_form(digests: str, request: Request) -> bool:
    """It is the same form again, with one more field that says yes."""
    form = ParsedRequest(request)
    rest = [field for field in form.fields if not _says_yes(field)]
    return not form.unreadable and len(rest) == len(form.fields) - 1 and _digest(request, rest) in digests.split()


def _says_yes(field: Field) -> bool:
    name, value = field
    is_yes = words_of(value)[:1] == ["yes"] and _LABEL_WORDS.issuperset(words_of(value)) and _LABEL.fullmatch(value)
    return bool(_ASSENT_NAME.fullmatch(name) or (is_yes and not re.search(r"[\d\[]", name)))


def _digest(request: Request, fields: list[Field]) -> str:
    said = sorted(field for field in fields if "csrf" not in classes_of(field[0]))
    return hashlib.sha256(json.dumps([request.path, said]).encode()).hexdigest()[:32]


def _confirms_address(approved_target: str, request: Request) -> bool:
    path, _, query = approved_target.partition("?")
    form, seen, segments = ParsedRequest(request), read_query(query).fields, unquote(path).split("/")
    if request.path.rstrip("/") not in _form_paths(path.rstrip("/"), {value for _, value in form.fields}):
        return False
    named, words = {name for name, _ in seen}, words_of(unquote(approved_target))
    known = _LABEL_WORDS.union(words, (word.removesuffix("s") for word in words))

    def is_label(value: str) -> bool:
        return bool(_LABEL.fullmatch(value)) and known.issuperset(words_of(value))

    return not form.unreadable and all(
        (name, value) in seen
        or "csrf" in classes_of(name)
        or (
            name not in named
            and (value.lower() in _ASSENT or value in segments or is_label(value) or _MECHANICS.fullmatch(name))
        )
        for name, value in form.fields
    )


def _form_paths(path: str, values: set[str]) -> set[str]:
    """The form of /posts/7/delete may post to /posts/7, to /posts/7/delete/confirm, or with its id to /posts/delete."""
    parent, _, last = path.rpartition("/")
    without_ids = "/".join(part for part in path.split("/") if not (part in values and re.search(r"\d", part)))
    has_verb_last = re.fullmatch(r"[a-z_-]+", last) and re.search(r"\d[^/]*$", parent)
    return {path, f"{path}/confirm", without_ids, parent if has_verb_last else path}
