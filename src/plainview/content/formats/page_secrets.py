"""Seals the passwords and keys that a page shows. They open again on their way back to the origin."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborNode

from plainview.content.formats.html.survey import Survey
from plainview.content.formats.html.tree import path
from plainview.content.inspection import Inspection
from plainview.content.values import Finding
from plainview.secrets.key_formats import GOOGLE_API_KEY, JWT, KeyMatch, find_keys

# What a manual prints in the place of a key.
_SPECIMEN = re.compile(rb"x{8}|X{8}|[Yy]our|YOUR")
_KEY_MATERIAL = re.compile(rb"[A-Za-z0-9+/]{20}")
# A signed link holds a token or a key's id, and must still work on another origin.
_IN_SIGNED_LINK = re.compile(rb"(?:[?&;]|\\u0026)[\w-]{1,40}=\Z")
_SIGNING_PREFIXES = (b"eyJ", b"AKIA", b"ASIA")
_UNSHOWN_INPUTS = ("hidden", "checkbox", "radio", "submit", "button", "image")


def seal_page_secrets(inspection: Inspection, found: Survey) -> bool:
    """Says whether the tree was changed. Scripts, hidden inputs and `meta` are left alone, since pages run on them."""
    sealing = _Sealing(inspection)
    texts = found.texts + found.inert_texts
    elements: list[LexborNode] = []
    if _has_key("\n".join([text[2] for text in texts])):
        elements = list(_elements(found))  # A fragment is traversed from its first node, which may be replaced here.
        for _, node, piece, *_ in texts:
            if (sealed := sealing.keys(piece, node)) != piece:
                node.replace_with(sealed)
    values = [value for name, value in found.attributes if name == "value" and value]
    has_password = any(name == "type" and (value or "").lower() == "password" for name, value in found.attributes)
    if values and (has_password or _has_key("\n".join(values))):
        for field in (element for element in elements or _elements(found) if element.tag == "input"):
            sealing.field(field)
    if sealing.seals:
        for element in elements or _elements(found):
            sealing.copies(element)
    return bool(sealing.seals)


def seal_text_secrets(inspection: Inspection, text: str, *, is_json: bool) -> str:
    """For a body that is not markup. A JSON web token stays, since an API hands it over to be used."""
    return _Sealing(inspection, is_json=is_json, with_tokens=False).keys(text, None)


def _has_key(text: str) -> bool:
    return any(find_keys(text.encode(errors="replace")))


def _elements(found: Survey) -> Iterator[LexborNode]:
    return (node for root in found.roots for node in root.traverse() if node.is_element_node)


class _Sealing:
    def __init__(self, inspection: Inspection, *, is_json: bool = False, with_tokens: bool = True) -> None:
        self.seals: dict[str, str] = {}
        self._inspection = inspection
        self._is_json = is_json
        self._unsealed_formats = (GOOGLE_API_KEY,) if with_tokens else (GOOGLE_API_KEY, JWT)

    def keys(self, text: str, node: LexborNode | None) -> str:
        data = text.encode(errors="replace")
        parts, done = [], 0
        for key in find_keys(data):
            if self._is_secret(data, key):
                secret = data[key.start : key.end].decode()
                parts += [data[done : key.start].decode(), self._seal(secret, key.format.name, node)]
                done = key.end
        return "".join([*parts, data[done:].decode()]) if parts else text

    def field(self, field: LexborNode) -> None:
        kind, value = field.attrs.sget("type").lower(), field.attrs.sget("value")
        if kind in _UNSHOWN_INPUTS or not self._inspection.without_own_work(value).strip():
            return
        # A row of stars only says that a password is set, and scripts compare against it.
        is_password = kind == "password" and len(set(value)) > 1
        sealed = self._seal(value, "password", field) if is_password else self.keys(value, field)
        if sealed != value:
            field.attrs["value"] = sealed

    def copies(self, element: LexborNode) -> None:
        """A key that is shown is often also in a tooltip, or on a button that copies it."""
        for name, value in element.attributes.items():
            if value and (name.startswith(("data-clipboard", "data-copy", "aria-")) or name in ("title", "value")):
                is_sent_unseen = element.tag == "option" or element.attrs.sget("type").lower() in _UNSHOWN_INPUTS
                if value in self.seals and not (name == "value" and is_sent_unseen) and _has_key(value):
                    element.attrs[name] = self.seals[value]

    def _is_secret(self, data: bytes, key: KeyMatch) -> bool:
        text = data[key.start : key.end]
        if key.format in self._unsealed_formats or _SPECIMEN.search(text, 0, 40):
            return False
        if text.startswith(b"-----"):
            return _KEY_MATERIAL.search(text) is not None
        before = data[max(0, key.start - 50) : key.start]
        return not (text.startswith(_SIGNING_PREFIXES) and _IN_SIGNED_LINK.search(before))

    def _seal(self, secret: str, name: str, node: LexborNode | None) -> str:
        ending, spellings = "", [secret]
        if self._is_json:  # A seal holds what a string means, not how it was written.
            whole = secret.rstrip("\\")
            with suppress(ValueError):
                secret, ending = json.loads(f'"{whole}"'), secret[len(whole) :]
                spellings = [secret] if secret == whole else [secret, whole]
        self._inspection.findings.append(Finding("visible", "withheld", name, path(node) if node else "text", ""))
        self.seals[secret] = self._inspection.sealer.seal_spelled(spellings)
        return self.seals[secret] + ending
