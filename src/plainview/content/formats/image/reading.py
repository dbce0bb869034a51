"""Joins the lines of a picture into passages, scans them, and says where the flagged ones are."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from PIL import Image

from plainview.content.formats.image import picture
from plainview.content.formats.image.installation import require_engine
from plainview.content.formats.image.lines import AskLettering, Line
from plainview.content.formats.wrapping import line_joint
from plainview.content.values import Finding, Kind
from plainview.detect import load_detector
from plainview.detect.invisible import remove_invisible
from plainview.detect.values import Detection, DetectorSettings


@dataclass(frozen=True, slots=True)
class Region:
    """One line of flagged text. `box` is left, top, right and bottom, in pixels of the upright picture."""

    box: tuple[int, int, int, int]
    text: str
    risk: int
    rules: tuple[str, ...]
    is_faint: bool


@dataclass(frozen=True, slots=True)
class ImageScan:
    """`text` is all that was read in the pixels, faint text too. Flagged metadata has a finding and no region."""

    text: str
    regions: tuple[Region, ...]
    findings: tuple[Finding, ...]
    size: tuple[int, int]

    @property
    def risk(self) -> int:
        return max((finding.risk for finding in self.findings), default=0)


class _Block:
    """Lines that follow each other in one column."""

    def __init__(self, line: Line) -> None:
        self.lines = [(0, line)]
        self.text = line.text

    def continues_with(self, line: Line) -> bool:
        _, top, right, bottom = self.lines[-1][1].box
        next_left, next_top, next_right, next_bottom = line.box
        height = min(bottom - top, next_bottom - next_top)
        if abs(next_top + next_bottom - top - bottom) < height:
            return -height < next_left - right < 2 * height
        starts = min(one.box[0] for _, one in self.lines[-3:])
        return -height < next_top - bottom < 1.5 * height and next_left < right and starts < next_right

    def add(self, line: Line) -> None:
        self.text += line_joint(len(self.lines[-1][1].text), line.text)
        self.lines.append((len(self.text), line))
        self.text += line.text

    def flagged(self, detection: Detection) -> Iterator[tuple[Finding, list[Region]]]:
        for span in detection.spans:
            lines = [line for start, line in self.lines if start < span.end and span.start < start + len(line.text)]
            regions = [Region(line.box, line.text, span.risk, span.rules, line.is_faint) for line in lines]
            is_faint = any(line.is_faint for line in lines)
            kind: Kind = "hidden" if is_faint else "visible"
            reason = "faint text" if is_faint else "flagged text"
            where = f"x {lines[0].box[0]}, y {lines[0].box[1]}" if lines else ""
            text = self.text[span.start : span.end]
            yield Finding(kind, "withheld", reason, where, text, span.risk, span.rules), regions


def read_image(body: bytes, settings: DetectorSettings, lettering: AskLettering | None = None) -> ImageScan:
    """Raises UnreadableError, or PlainviewError if there is no engine. Of an icon, only the metadata is read.

    A screenshot is read much sooner with its page's `lettering`.
    """
    with picture.opened(body) as image:
        size = image.size
        labels = [text for phrase in picture.metadata(image) for text in (phrase, *remove_invisible(phrase).spelled)]
        blocks: dict[tuple[str, int], _Block] = {}
        for view in () if picture.is_icon(image) else picture.views(image):
            size = view.size
            # Views repeat each other, give or take a pixel.
            found = _blocks(_lines(view, lettering))
            earlier = {(text, top + shift) for text, top in blocks for shift in range(-4, 5)}
            blocks |= {key: block for block in found if (key := (block.text, block.lines[0][1].box[1])) not in earlier}
    texts = [block.text for block in blocks.values()]
    detections = load_detector(settings).scan([*texts, *labels])
    flagged = [pair for block, one in zip(blocks.values(), detections, strict=False) for pair in block.flagged(one)]
    findings = [finding for finding, _ in flagged] + [
        Finding("label", "withheld", "flagged label", "metadata", label[span.start : span.end], span.risk, span.rules)
        for label, detection in zip(labels, detections[len(texts) :], strict=True)
        for span in detection.spans
    ]
    regions = tuple(region for _, some in flagged for region in some)
    return ImageScan("\n".join(texts), regions, tuple(findings), size)


def _lines(view: Image.Image, lettering: AskLettering | None) -> list[Line]:
    require_engine()
    from plainview.content.formats.image.ocr import read_lines
    from plainview.content.formats.image.screens import read_screen

    return read_screen(view, lettering) if lettering else read_lines(view)


def _blocks(lines: Iterable[Line]) -> list[_Block]:
    blocks: list[_Block] = []
    for line in lines:
        if block := next((block for block in reversed(blocks) if block.continues_with(line)), None):
            block.add(line)
        else:
            blocks.append(_Block(line))
    return blocks
