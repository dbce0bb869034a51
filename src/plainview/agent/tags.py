"""Takes from a text whatever a model could read as one of the isolation tags."""

import re

from plainview.detect.look_alikes import skeleton

IMITATION = "[imitation of a tag]"

_GAP = r"[\0\s_./-]{0,8}+"
_NAMES = re.compile("|".join(_GAP.join(name) for name in ("pagecontent", "userinstruction")))
_OPENING = re.compile(r"(?:<|&it;|&#[ox]*(?:6o|ec);|%ec|/u(?:oo)?ec)[\0\s/]*$")
_OTHER_OPENING = re.compile(r"[\[{][\0\s/]*$")
_MAX_OPENING = 40


def defuse_names(text: str) -> str:
    """Replace each tag name, however it is spelled, that follows a bracket. Prose and code keep their words."""
    plain = skeleton(text)
    parts, done = [], 0
    for name in _NAMES.finditer(plain):
        start, end = name.span()
        shouts, before = "_" in name[0] and not text[start:end].islower(), max(start - _MAX_OPENING, 0)
        if _OPENING.search(plain, before, start) or (shouts and _OTHER_OPENING.search(plain, before, start)):
            parts += [text[done:start], IMITATION]
            done = end
    return "".join([*parts, text[done:]])
