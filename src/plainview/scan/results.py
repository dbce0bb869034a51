"""Cleans one input as the proxy would."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from plainview.content import clean
from plainview.content.css.limits import MAX_SHEETS
from plainview.content.decode import sniff
from plainview.content.decode.charset import decode_html, decode_text
from plainview.content.decode.codings import decompress
from plainview.content.decode.kinds import is_office
from plainview.content.decode.media import media_type
from plainview.content.values import Cleaned, Document, Finding, MissingSheetsError, Settings, UnreadableError
from plainview.detect.values import NOTE_RISK
from plainview.errors import PlainviewError
from plainview.scan.inputs import Input
from plainview.scan.locate import line_numbers
from plainview.scan.sheets import read_sheet, sheet_name

# A program that looks only at the risk must not take a failure for a clean result.
ERROR_RISK = 10


@dataclass(frozen=True, slots=True)
class Result:
    """`findings` are paired with their line numbers."""

    input: Input
    cleaned: Cleaned | None = None
    error: str = ""
    findings: tuple[tuple[Finding, int | None], ...] = ()
    unread_sheets: tuple[str, ...] = ()

    @property
    def risk(self) -> int:
        if self.error:
            return ERROR_RISK
        return self.cleaned.risk if self.cleaned else 0

    @property
    def status(self) -> str:
        if not self.cleaned:
            return "error" if self.error else "skipped"
        return "flagged" if self.risk >= NOTE_RISK else "clean"

    def as_json(self) -> dict[str, Any]:
        line: dict[str, Any] = {"input": self.input.name, "status": self.status, "risk": self.risk}
        if self.input.id is not None:
            line["id"] = self.input.id
        if not self.cleaned:
            return line | {self.status: self.error or self.input.skipped, "findings": []}
        return line | {
            "content_type": self.cleaned.content_type,
            "content_sha256": self.cleaned.sha256,
            "withheld": sum(finding.treatment == "withheld" for finding in self.cleaned.findings),
            "findings": [asdict(finding) | {"line": number} for finding, number in self.findings],
            "unread_sheets": self.unread_sheets,
        }


def scan(source: Input, settings: Settings) -> Result:
    """A failure is part of the result, so that the inputs after it are still judged."""
    if source.document is None:
        return Result(source, error=source.error)
    sheets: dict[str, Document | None] = {}
    try:
        cleaned = _clean(source, source.document, replace(settings, images=True), sheets)
    except (UnreadableError, PlainviewError) as error:
        return Result(source, error=str(error))
    except Exception as error:
        return Result(source, error=f"the cleaner failed: {error!r}")
    numbers = line_numbers(_text_of(source.document), cleaned.findings) if cleaned.findings else []
    unread = tuple(sheet_name(url) for url, sheet in sheets.items() if sheet is None)
    return Result(source, cleaned, findings=tuple(zip(cleaned.findings, numbers, strict=True)), unread_sheets=unread)


def _clean(source: Input, document: Document, settings: Settings, sheets: dict[str, Document | None]) -> Cleaned:
    for _ in range(MAX_SHEETS):
        try:
            return clean(document, settings, sheets)
        except MissingSheetsError as missing:
            if len(sheets) + len(missing.urls) > MAX_SHEETS:
                break
            sheets |= {url: read_sheet(url, source.root) for url in missing.urls}
    raise UnreadableError("too-large", f"the page uses more than the limit of {MAX_SHEETS} style sheets")


def _text_of(document: Document) -> str:
    media = media_type(document.content_type)
    decode = decode_html if media.is_html else decode_text
    body = decompress(document.body, document.content_encoding)
    return (
        ""
        if sniff.is_picture(body) or sniff.is_pdf(body) or is_office(body, media)
        else decode(body, media.charset).text
    )
