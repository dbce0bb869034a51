"""Asks a page which words it has in view, so that OCR need read only the rest of its screenshot."""

import base64
import contextlib
import json
from importlib.resources import files

from plainview.agent.elements import ExaminationError, Session, evaluate, root_frame
from plainview.content.formats.image import picture
from plainview.content.formats.image.lines import Lettering
from plainview.content.values import UnreadableError

_DRAW = files(__package__).joinpath("lettering.js").read_text("utf-8")


async def lettering_of(session: Session, screenshot: bytes) -> Lettering | None:
    """None if the page can't say, and the whole picture must be read."""
    with contextlib.suppress(ExaminationError, UnreadableError, KeyError, ValueError):
        with picture.opened(screenshot) as image:
            width, height = image.size
        _, drawn = await evaluate(session, await root_frame(session), f"({_DRAW})({width}, {height})")
        said = json.loads(drawn["value"])
        words = [(text, tuple(box), baseline) for text, box, baseline in said["words"]]
        return Lettering(words, base64.b64decode(said["ink"], validate=True))
    return None
