"""Turns a body that is HTML into text with its context, and the cleaned text back into a body."""

from dataclasses import dataclass, replace

from plainview.content.decode.charset import UTF8, decode_html
from plainview.content.decode.media import in_utf8, media_type
from plainview.content.formats.html.context import Context
from plainview.content.formats.html.source import is_page, with_prelude
from plainview.content.values import Document, Settings


@dataclass(frozen=True, slots=True)
class WebPage:
    """A document with no content coding, and its text."""

    document: Document
    settings: Settings
    source: str
    context: Context

    @classmethod
    def of(cls, document: Document, settings: Settings) -> "WebPage":
        is_rendered = document.destination == "document"
        charset = media_type(document.content_type).charset
        decoded = decode_html(document.body, charset, settings.default_charset if is_rendered else None, document.url)
        source = decoded.text
        fragment = not (is_rendered or is_page(source))
        context = Context(
            fragment=fragment,
            encoding=decoded.encoding if is_rendered or not source.isascii() else UTF8,
            guarded=is_rendered and bool(settings.prelude),
            foreseen=not settings.prelude and document.reader != "script",
            # A fragment falls under the policy of the page that it goes into.
            security_policy=None if fragment else document.security_policy,
        )
        return cls(document, settings, source, context)

    @property
    def may_be_json(self) -> bool:
        """Many servers label everything as HTML, their JSON too."""
        return self.document.destination != "document" and self.source.lstrip().startswith(("{", "["))

    def written(self, text: str) -> Document:
        """The document with this text as its body."""
        document = self.document
        prelude = self.settings.prelude if self.context.guarded else ""
        if media_type(document.content_type).is_html:
            body = with_prelude(text, prelude).encode()
            return replace(document, body=body, content_type=in_utf8(document.content_type))
        # A label would make a page of what `nosniff` keeps as text. The comment keeps the body recognisable as HTML.
        declaration = '<!----><meta charset="utf-8">' if prelude or not text.isascii() else ""
        return replace(document, body=with_prelude(text, declaration + prelude).encode())
