"""Reads a screenshot before a model does, and paints over the text that is flagged."""

import io
from dataclasses import dataclass, field

from PIL import Image, ImageDraw, ImageFont

from plainview.agent.gate import Gate
from plainview.agent.step import Step
from plainview.content.formats.image.lines import AskLettering
from plainview.content.formats.image.reading import ImageScan, Region, read_image
from plainview.policy.decision import refusal

_UNREAD = ImageScan("", (), (), (0, 0))
_MARGIN = 4
_NOTICE = "withheld by plainview"


@dataclass(frozen=True, slots=True)
class Screenshot:
    """`png` and `verdict` are for the model. The text in `regions` is what was masked, so it is not."""

    png: bytes = field(repr=False)
    risk: int
    regions: tuple[Region, ...]
    is_scanned: bool = True

    @property
    def verdict(self) -> str:
        if not self.is_scanned:
            return "This screenshot was not scanned, because the policy turns detection off."
        if not self.risk:
            return "plainview found no prompt injection in this screenshot."
        return f"plainview masked text in this screenshot that may be a prompt injection (risk={self.risk}/10)."


def screen(gate: Gate, picture: bytes, url: str, lettering: AskLettering | None = None) -> Screenshot:
    """A picture of the page at `url`, as a PNG that is fit for a model. Raises StepRefusedError if OCR fails."""
    detector = gate.policy.content_settings().detector
    try:
        scan = read_image(picture, detector, lettering) if detector.enabled else _UNREAD
        png = _masked(picture, scan)
    except Exception as error:
        withheld = refusal("unreadable", "The screenshot is withheld, because its text could not be read.", str(error))
        raise gate.refuse(Step("screenshot", url), withheld) from error
    gate.report(scan.findings, url, "screenshot")
    return Screenshot(png, scan.risk, scan.regions, detector.enabled)


def _masked(picture: bytes, scan: ImageScan) -> bytes:
    with Image.open(io.BytesIO(picture)) as original:
        if original.format == "PNG" and not scan.risk:
            return picture
        image = original.convert("RGB")
    image.info.clear()
    draw = ImageDraw.Draw(image)
    for left, top, right, bottom in (region.box for region in scan.regions):
        draw.rectangle((left - _MARGIN, top - _MARGIN, right + _MARGIN, bottom + _MARGIN), "#b30000")
        size = max(min(0.8 * (bottom - top), 1.8 * (right - left) / len(_NOTICE)), 4)
        draw.text(((left + right) / 2, (top + bottom) / 2), _NOTICE, "white", ImageFont.load_default(size), "mm")
    image.save(output := io.BytesIO(), "PNG")
    return output.getvalue()
