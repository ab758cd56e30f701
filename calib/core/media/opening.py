"""Opens a media file as what its content shows it to be."""

import io
import re
import stat
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from PIL import Image, UnidentifiedImageError

from calib.core.media import images
from calib.core.media.containers import is_container
from calib.core.media.decoders import MissingDecoder
from calib.core.media.names import PICTURE_SUFFIXES, UNSUPPORTED, UNSUPPORTED_REASON
from calib.errors import UnreadableFile

if TYPE_CHECKING:
    from calib.core.media.videos import Video

_DECODERS = re.compile(
    r"(PIL|pillow_heif|pillow_jxl|psd_tools|numpy|calib\.core\.(media|recipes))\b"
)


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """Opens a media file. Whatever goes wrong inside the block becomes `UnreadableFile`."""
    if path.suffix.lower() in UNSUPPORTED:
        raise UnreadableFile(str(path), UNSUPPORTED_REASON)
    with decoding(str(path)):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would hang
            raise UnreadableFile(str(path), "not a regular file")
        if not status.st_size:
            raise UnreadableFile(str(path), "the file is empty")
        with path.open("rb") as file:
            yield file


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turns whatever goes wrong inside the block into an `UnreadableFile` of that name."""
    try:
        with _quiet_decoders():
            yield
    except UnreadableFile:
        raise
    except ModuleNotFoundError as error:
        raise MissingDecoder.of(name, error) from error
    except UnidentifiedImageError as error:
        raise UnreadableFile(name, "not a picture in a supported format") from error
    except Image.DecompressionBombError as error:
        limit = f"it is over its format's limit of {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels"
        raise UnreadableFile(name, limit) from error
    except Exception as error:  # decoders raise anything from SyntaxError to MemoryError
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise UnreadableFile(name, " ".join(cause.split()).rstrip(".")) from error


def identify(file: BinaryIO, *, alive: Callable[[], None] = lambda: None) -> "Image.Image | Video":
    """A still picture as it is stored, or a video, which calls `alive` as it decodes."""
    picture = stored_picture(file)
    if picture is None or images.is_animation(picture):
        return as_video(file, picture, alive)
    return picture


def stored_picture(file: BinaryIO) -> Image.Image | None:
    """The picture or animation as it is stored, or None for a file that can only be a movie."""
    try:
        return images.as_stored(file)
    except UnidentifiedImageError:
        # A damaged HEIC would pass for a video of one frame.
        named_as_picture = Path(file.name).suffix.lower() in PICTURE_SUFFIXES
        unnamed = isinstance(file, io.BytesIO)
        if (named_as_picture or unnamed) and (images.formats_of(file) or not is_container(file)):
            raise
        return None


def as_video(file: BinaryIO, animation: Image.Image | None, alive: Callable[[], None]) -> "Video":
    """The video of a file, given what `stored_picture` made of it. This loads PyAV."""
    from calib.core.media.videos import Animation, Movie

    return Movie(file, alive) if animation is None else Animation(animation, alive)


@contextmanager
def reading_video(path: Path, *, alive: Callable[[], None] = lambda: None) -> Iterator["Video"]:
    """Opens a video as `reading` opens a file. A still picture is refused."""
    with reading(path) as file:
        media = identify(file, alive=alive)
        if isinstance(media, Image.Image):
            raise UnreadableFile(str(path), "it is a still picture, and this needs a video")
        yield media


@contextmanager
def _quiet_decoders() -> Iterator[None]:
    """Silence the warnings about a file, but not those about code that will stop working.

    `catch_warnings` swaps the whole list of filters, which two threads would garble.
    """
    filters = warnings.filters
    assert isinstance(filters, list)
    added = [("ignore", None, category, _DECODERS, 0) for category in (UserWarning, RuntimeWarning)]
    filters[:0] = added
    try:
        yield
    finally:
        for entry in added:
            with suppress(ValueError):  # someone reset the filters meanwhile
                filters.remove(entry)
