"""Opens a picture within the limits, and gives the ways in which a model or a person may come to see it."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from plainview.content.decode.entities import unescape
from plainview.content.limits import MAX_ANIMATION_PIXELS, MAX_IMAGE_PIXELS
from plainview.content.values import UnreadableError

MAX_FRAMES_READ = 4
ICON_SIDE = 96
_THINNEST_TEXT = 6
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")
_NOT_TEXT = ("exif", "icc_profile", "transparency", "Raw profile type exif", "Raw profile type icc")
_PHRASE = re.compile(r"[^\x00-\x08\x0e-\x1f<>\ufffd]{12,}")
_TOO_LARGE = f"the image has more than the limit of {MAX_IMAGE_PIXELS // 10**6} million pixels"


@contextlib.contextmanager
def opened(body: bytes) -> Iterator[Image.Image]:
    """Reads only the header. Damage that shows later, inside the block, is an UnreadableError too."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(body), formats=_FORMATS) as image:
            _check_size(image)
            yield image
    except Image.DecompressionBombError as error:
        raise UnreadableError("too-large", _TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise UnreadableError("unreadable", f"the image is broken, or none of {', '.join(_FORMATS)}") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise UnreadableError("unreadable", "the image is broken or cut short") from error


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise UnreadableError("too-large", _TOO_LARGE)


def is_icon(image: Image.Image) -> bool:
    return max(image.size) <= ICON_SIDE or min(image.size) < _THINNEST_TEXT


def metadata(image: Image.Image) -> list[str]:
    """The stretches of text in its comments, text chunks, EXIF, XMP and IPTC."""
    exif = image.getexif()
    # A PNG's `text` has the chunks that follow the pixels too.
    fields = {**image.info, **getattr(image, "text", {})}
    values = [value for key, value in fields.items() if key not in _NOT_TEXT]
    values += [*exif.values(), *exif.get_ifd(ExifTags.IFD.Exif).values(), *fields.get("photoshop", {}).values()]
    values += [data for name, data in getattr(image, "applist", ()) if name == "COM"]
    # Without its zero bytes, UTF-16 in either byte order reads as it should for the Latin alphabet.
    texts = (
        value.replace(b"\0", b"").decode(errors="replace") if isinstance(value, bytes) else value for value in values
    )
    phrases = (phrase.strip() for text in texts if isinstance(text, str) for phrase in _PHRASE.findall(text))
    return list(dict.fromkeys(unescape(phrase) for phrase in phrases if phrase))


def views(image: Image.Image) -> Iterator[Image.Image]:
    """Opaque pictures, upright: one for each frame that is read, or three where it is transparent."""
    for index in _chosen_frames(image):
        image.seek(index)
        frame = ImageOps.exif_transpose(image)
        if frame.mode.startswith("I;16"):
            frame = frame.point(lambda level: level / 256)
        if frame.mode == "RGB" and not frame.has_transparency_data:
            yield frame
            continue
        frame = frame.convert("RGBA")
        # Many programs that feed a model drop the transparency, which shows the colours beneath it.
        yield frame.convert("RGB")
        if frame.getchannel("A").getextrema() != (255, 255):
            for ground in ("white", "black"):
                yield Image.alpha_composite(Image.new("RGBA", frame.size, ground), frame).convert("RGB")


def _chosen_frames(image: Image.Image) -> list[int]:
    """The first, which a model is given; the last, which stays; and those that are shown longest."""
    count = getattr(image, "n_frames", 1)
    if count <= 1:
        return [0]
    if count * image.width * image.height > MAX_ANIMATION_PIXELS:
        limit = MAX_ANIMATION_PIXELS // 10**6
        raise UnreadableError("too-large", f"the image's frames have more than the limit of {limit} million pixels")
    durations = []
    for index in range(count):
        image.seek(index)
        _check_size(image)
        image.load()
        durations.append(image.info.get("duration", 0))
    # Of frames that last equally long, those near the middle differ most from the ends.
    between = sorted(range(1, count - 1), key=lambda index: (-durations[index], abs(index - count / 2)))
    return sorted({0, count - 1, *between[: MAX_FRAMES_READ - 2]})
