"""Pictures as patterns: light pixels are +1 and dark ones −1."""

import itertools
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from jaxtyping import Array, Float, Int32, Num
from PIL import ExifTags, Image, ImageDraw, ImageFont, ImageOps, ImageSequence

from hopjax.core.inputs.checks import as_count, require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.spins import as_spins, widened
from hopjax.patterns.levels import are_light

Shape = tuple[int, int]  # height, width

_COMMON_FORMATS = "BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"


def letters(text: str = "ABCDEFGH", size: int = 32) -> Int32[Array, "letters size size"]:
    """A dark-on-light picture of each character, in matplotlib's own bold font.

    Args:
        size: the height and width in pixels.
    """
    from matplotlib import get_data_path  # slow to import, and only needed here

    size = as_count("size", size, minimum=4)
    require(len(text) > 0, "There are no letters to draw. Give at least one.")
    font = ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans-Bold.ttf"), 0.9 * size)
    pictures = [Image.new("1", (size, size), color=1) for _ in text]
    for picture, letter in zip(pictures, text, strict=True):
        ImageDraw.Draw(picture).text((size / 2, size / 2), letter, fill=0, font=font, anchor="mm")
    return widened(as_spins(np.array(pictures)))


def is_picture(path: Path) -> bool:
    """Whether the name is that of a picture; or, where it says nothing, the contents are."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv", ".txt"):
        return False
    if Image.registered_extensions().get(suffix) in _COMMON_FORMATS:
        return True
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path):
            return True
    except Image.DecompressionBombError:
        return True
    except (OSError, SyntaxError, ValueError):
        return False


def picture_shape(path: Path) -> Shape:
    """The shape of a picture as a viewer shows it: cameras store portraits on their side."""
    with _opened(path) as image:
        is_turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        # Pillow has turned the size of some formats already, so only the pixels can tell.
        width, height = ImageOps.exif_transpose(image).size if is_turned else image.size
        return height, width


def read_picture(
    path: Path, shape: Shape, grey: bool, channel: int | None = None
) -> Num[np.ndarray, "frames height width"]:
    """Each frame stretched to `shape`: as ±1, or if `grey` with the levels between."""
    with _opened(path) as image:
        # The further frames of these are a camera's previews and a drawing's layers.
        n_frames = 1 if image.format in ("MPO", "PSD") else getattr(image, "n_frames", 1)
        require_memory(8 * n_frames * math.prod(shape), f"The frames of {path}", "Scale them down.")
        frames = itertools.islice(ImageSequence.Iterator(image), n_frames)
        return np.stack([_read_frame(frame, shape, grey, channel) for frame in frames])


def read_colours(path: Path, shape: Shape) -> Float[np.ndarray, "frames height width 3"]:
    """Red, green and blue, from −1 to 1. A grayscale picture has three equal channels."""
    return np.stack([read_picture(path, shape, True, channel) for channel in range(3)], axis=-1)


def _read_frame(
    frame: Image.Image, shape: Shape, grey: bool, channel: int | None
) -> Num[np.ndarray, "height width"]:
    brightness = _brightness(ImageOps.exif_transpose(frame), channel)
    levels = np.asarray(Image.fromarray(brightness).resize(shape[::-1], Image.Resampling.BOX))
    if grey:
        return 2 * levels - 1
    if np.ptp(brightness) == 0:  # stretching it would leave rounding errors to split
        levels = np.full(shape, brightness.flat[0])
    is_light = are_light(levels.reshape(1, -1), middle=0.5).reshape(shape)
    return np.where(is_light, np.int8(1), np.int8(-1))


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        try:
            yield Image.open(file)
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            limit = f"{Image.MAX_IMAGE_PIXELS:,} pixels"
            raise ValueError(f"{path} has more than {limit}. Scale it down first.") from None
        except (EOFError, OSError, SyntaxError, TypeError, ValueError) as error:
            raise ValueError(
                f"{path} is damaged or is not a picture. Give PNG, JPEG, .npy or .csv files."
            ) from error


def _brightness(image: Image.Image, channel: int | None) -> Float[np.ndarray, "height width"]:
    """From 0 to 1, with anything transparent laid on a background that shows the rest."""
    if image.mode.startswith(("I", "F")):  # converting 16 bits to 8 would clip them
        levels = np.asarray(image, np.float32)
        require(np.isfinite(levels), "A pixel is NaN or infinite.")
        black = min(0, float(levels.min()))
        white = max(1 if image.mode == "F" else 65535, float(levels.max()))
        return (levels - black) / (white - black)
    grey, opacity = (
        np.asarray(band, np.float32) / 255 for band in image.convert("RGBA").convert("LA").split()
    )
    light_ink = np.sum(opacity * (grey - 0.5)) > 0
    if channel is not None:
        grey = np.asarray(image.convert("RGBA").getchannel(channel), np.float32) / 255
    return opacity * grey + (1 - opacity) * (0 if light_ink else 1)
