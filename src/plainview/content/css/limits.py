"""What the static pass will take on. Past any of these the page is refused, since it could not be judged."""

from plainview.content.values import UnreadableError

MAX_SHEETS = 500  # linked and imported, each use counted
MAX_IMPORT_DEPTH = 16
MAX_SHEET_CHARACTERS = 32_000_000  # all of a page's sheets together
MAX_SELECTORS = 300_000
MAX_SELECTOR_CHARACTERS = 1_000_000  # one list, with its nesting written out
MAX_NESTING = 32  # blocks, selector functions, value functions and var() chains
MAX_VALUE_CHARACTERS = 65_536  # with its variables filled in
MAX_STEPS = 20_000_000  # one step is about one element tested against one selector


def too_large(limit: int, what: str) -> UnreadableError:
    return UnreadableError("too-large", f"the page's CSS is past the limit of {limit:,} {what}")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise too_large(MAX_NESTING, "levels of nesting")


class Budget:
    """Selectors times elements is not linear in the size of a page, so that work is counted."""

    def __init__(self) -> None:
        self._left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise too_large(MAX_STEPS, "steps of matching and cascading")
