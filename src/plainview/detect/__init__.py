"""Text in, risk and spans out."""

from collections.abc import Sequence
from functools import cache

from plainview.detect.values import Detection, Detector, DetectorSettings

__all__ = ["load_detector"]


class _Off:
    def scan(self, texts: Sequence[str], around: int = 0) -> list[Detection]:
        return [Detection()] * len(texts)

    def warm_up(self) -> None:
        pass


@cache
def load_detector(settings: DetectorSettings) -> Detector:
    """The detector for these settings, built once in each process. Raises PlainviewError for a bad classifier."""
    if not settings.enabled:
        return _Off()
    # Imported here so that code which needs only the values does not load numpy.
    from plainview.detect.learned import Learned
    from plainview.detect.plugin import Classifier
    from plainview.detect.scanner import Scanner

    return Scanner(Learned(), Classifier(settings.classifier) if settings.classifier else None)
