"""A signed-in GET may only show a page that asks "Are you sure?". Its approval then covers the form on that page."""

import re
from urllib.parse import unquote

from plainview.policy.actions.classify import ParsedRequest
from plainview.policy.parse.body import read_query
from plainview.policy.request import Request
from plainview.secrets.names import classes_of
from plainview.secrets.phrases import words_of

_ASSENT = frozenset({"", "1", "on", "true"})
# With the words of the address, these make a button's label, such as "Yes, cancel this trip".
_LABEL_WORDS = frozenset(words_of("ok okay yes confirm confirmed continue proceed submit I'm am sure it this the my"))
_LABEL = re.compile(r"[A-Za-z ,.!'\u2019]{1,60}")
# A button, the method that the form stands for, or the page to return to.
_MECHANICS = re.compile(
    r"_?(?:method|submit|commit|confirm\w{0,12}|sure|button|op|utf8|next|(?:wp_http_)?referr?er|(?:return|redirect)\w{0,4})",
    re.IGNORECASE,
)


def only_confirms(approved_target: str, request: Request) -> bool:
    """Whether a form says nothing that the person did not see in the address which they approved."""
    path, _, query = approved_target.partition("?")
    if request.method != "POST":
        return False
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
