"""Fingerprints whatever a program has in hand: a path, bytes, an open file, pixels or hashes."""

import io
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.core.media.images import formats_of
from calib.core.media.kinds import KINDS
from calib.core.media.opening import decoding
from calib.core.metrics.distances import packed
from calib.core.metrics.transforms import PLAIN
from calib.core.recipes.files import (
    Fingerprint,
    fingerprint_file,
    fingerprint_image,
    fingerprint_open,
    of_kind,
)
from calib.core.recipes.hash_values import read_frames
from calib.core.recipes.recipe import Recipe, maker_of
from calib.core.recipes.registry import RecipeLike, chosen_recipe
from calib.errors import BadInput, RecipeMismatch

# A hash is a hex string, a whole number, its bytes, or imagehash's own object. A list of them is
# the frames of a video.
Input = (
    str
    | os.PathLike[str]
    | bytes
    | BinaryIO
    | Image.Image
    | NDArray[Any]
    | int
    | list[Any]
    | Fingerprint
)

_HEX = re.compile(r"(?:0x|\\x)?([0-9a-f]{4,})", re.IGNORECASE)


def fingerprint(
    path: Input,
    *,
    recipe: RecipeLike | None = "phash",
    video_recipe: RecipeLike | None = "dense+patches",
) -> Fingerprint:
    """Fingerprint one picture or video, exactly as a scan would.

    Parameters
    ----------
    path
        A path, or anything else that `Config.matches` takes. What cannot be read raises
        `UnreadableFile`.
    recipe
        The recipe to use if it is a picture. With None, pictures are refused.
    video_recipe
        The recipe to use if it is a video. With None, videos are refused.

    Examples
    --------
    >>> calib.fingerprint("cat.jpg", recipe="dhash").recipe
    'dhash'
    """
    given = zip(KINDS, (recipe, video_recipe), strict=True)
    recipes = [
        chosen_recipe(choice, kind).for_any_rule() for kind, choice in given if choice is not None
    ]
    by_kind = {recipe.kind: recipe for recipe in recipes}
    return fingerprint_of(
        path, by_kind.get("image"), lambda: recipes, of_frames=by_kind.get("video")
    )


def fingerprint_of(
    given: Input,
    of_hashes: Recipe | None,
    hashing: Callable[[], Sequence[Recipe]],
    *,
    of_frames: Recipe | None = None,
) -> Fingerprint:
    """Fingerprints any `Input`.

    A bare hash is taken to be of the recipe `of_hashes`, and a list of them to be `of_frames`.
    Only media need the `hashing` recipes, so those are not asked for otherwise.
    """
    if isinstance(given, Fingerprint):
        return given
    if of_hashes and of_hashes.kind == "image" and (value := _hash_in(given, of_hashes)):
        return Fingerprint(of_hashes.name, b"", value)
    if is_frame_list(given):
        return _of_frames(given, of_frames)
    if isinstance(given, str | os.PathLike):
        return fingerprint_file(Path(given).expanduser(), hashing())[0]
    recipes = hashing()
    file = _encoded(given)
    if file is not None:
        with decoding(file.name):
            return fingerprint_open(file, recipes)[0]
    image = _decoded(given)
    name = "The picture in memory"
    with decoding(name):
        return fingerprint_image(image, of_kind(recipes, "image", name)[0])


def _encoded(given: Any) -> BinaryIO | None:
    """The input's file in memory, if it has one. A picture that Pillow has not decoded does."""
    if getattr(given, "tile", None) and given.fp and not (given.tell() or given.decoderconfig):
        given = given.fp
    if isinstance(given, bytes | bytearray | memoryview):
        file = io.BytesIO(given)
    elif isinstance(given, io.TextIOBase):
        raise BadInput('That file is open as text. Open it with the mode "rb".')
    elif hasattr(given, "read"):
        file = io.BytesIO(_whole(given))
    else:
        return None
    name = getattr(given, "name", None)
    file.name = name if isinstance(name, str) else "The file in memory"
    return file


def _whole(file: Any) -> bytes:
    """Reads an open file. If that can seek, it is read from its start and left where it was."""
    with decoding("The open file"):
        with suppress(AttributeError, OSError):
            place = file.tell()
            file.seek(0)
            data: bytes = file.read()
            file.seek(place)
            return data
        return bytes(file.read())


def _decoded(given: object) -> Image.Image:
    """The picture that a Pillow image or an array of pixels holds."""
    if isinstance(given, Image.Image):
        return given
    if not hasattr(given, "__array__"):
        raise BadInput(
            f"calib cannot hash a {type(given).__name__}. Give a path, a file's bytes, an open "
            "file, a Pillow image, an array, a hash or a list of a video's frame hashes."
        )
    pixels = np.asarray(given)
    pixels = pixels[:, :, 0] if pixels.shape[2:] == (1,) else pixels
    if pixels.size and pixels.dtype.kind == "f" and 0 <= pixels.min() <= pixels.max() <= 1:
        pixels = (255 * pixels).round().astype(np.uint8)
    shaped = pixels.size and pixels.ndim > 1 and pixels.shape[2:] in ((), (3,), (4,))
    if not (shaped and pixels.dtype == np.uint8):
        raise BadInput(
            f"An array of {pixels.dtype} with the shape {pixels.shape} is not a picture. Give "
            "height × width, and perhaps × 3 for RGB or × 4 for RGBA, as uint8 or as floats from 0 "
            "to 1."
        )
    return Image.fromarray(pixels)


def is_bare_hash(given: object, bits: int) -> bool:
    """Whether it is written as a hash. Bytes are one only if they hold so many `bits`."""
    if isinstance(given, str):
        return bool(_HEX.fullmatch(given)) and not os.path.exists(given)  # noqa: PTH110
    if isinstance(given, bytes):
        return 0 < len(given) == -(-bits // 8) and not formats_of(io.BytesIO(given))
    is_number = isinstance(given, Integral) and not isinstance(given, bool)
    return is_number or type(given).__name__ == "ImageHash"


def is_frame_list(given: object) -> bool:
    """Whether, as one file, it can only be a video's frame hashes."""
    if isinstance(given, np.ndarray):
        return given.ndim == 1 and given.dtype in (np.int64, np.uint64)
    return isinstance(given, list | tuple)


def is_list_of_hashes(given: Sequence[object], bits: int = 64) -> bool:
    """Whether a list has only hashes, perhaps each after its time. `is_bare_hash` has `bits`."""

    def is_frame(value: object) -> bool:
        if isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[0], float):
            value = value[1]
        return is_bare_hash(value, bits)

    return bool(given) and all(map(is_frame, given))


def _of_frames(given: Any, recipe: Recipe | None) -> Fingerprint:
    """The fingerprint of a video whose frames have these hashes, in order."""
    if recipe is None:
        raise BadInput(
            "A list of hashes stands for the frames of a video, and there is no rule or recipe for "
            "videos here. Give a picture's hash by itself."
        )
    if getattr(recipe.metric, "motion", False) or recipe.metric.options != PLAIN:
        raise RecipeMismatch(
            f"{recipe.name} compares more than the hashes of frames. Give the video itself."
        )
    used_bits = recipe.used_bits
    try:
        frames = read_frames(list(given), bits=len(used_bits) - used_bits.index(True))
    except ValueError as error:
        raise RecipeMismatch(
            f"That list is not of {recipe.name} hashes: {error}. A threshold holds only for "
            "hashes of its own recipe."
        ) from error
    if not recipe.could_make(np.bitwise_or.reduce(frames["hash"]).tobytes()):
        raise RecipeMismatch(
            f"That list has hashes that {recipe.name} never gives, so another program made them."
        )
    return Fingerprint(recipe.name, b"", frames.tobytes() or None, kind=recipe.kind)


def _hash_in(given: Any, recipe: Recipe) -> bytes | None:
    """The input as a hash of the recipe, or None if it is no hash. A file so named is none."""
    bits = recipe.metric.bits
    size = -(-bits // 8)
    if type(given).__name__ == "ImageHash":
        if maker_of(recipe.name) not in ("imagehash", "imported"):
            raise RecipeMismatch(
                f"That hash was made by imagehash, and {recipe.name} gives other bits. Give the "
                "picture itself, or calibrate a recipe such as imagehash:phash."
            )
        given = f"0x{given}"
    if isinstance(given, np.ndarray) and given.ndim == 1 and not bits and not recipe.compute:
        return _embedding(given, recipe)
    if not is_bare_hash(given, bits):
        return None
    if isinstance(given, str) and (digits := _HEX.fullmatch(given)):
        number = int(digits[1], 16)
        fits = -(-bits // 4) <= len(digits[1]) <= 2 * size
    elif isinstance(given, Integral):  # a database may keep it as a signed number
        number = int(given) % 256**size
        fits = -(256**size) // 2 <= int(given) < 256**size
    else:
        number = int.from_bytes(given)
        fits = True
    if not bits or recipe.metric.options != PLAIN:
        raise RecipeMismatch(f"{recipe.name} compares more than one hash. Give the picture itself.")
    if not (fits and recipe.could_make(number.to_bytes(size))):
        raise RecipeMismatch(
            f"{given!r:.80} is not a file, and not a hash that {recipe.name} gives. Those have "
            f"{bits} bits. A threshold holds only for hashes of its own recipe."
        )
    return number.to_bytes(size)


def _embedding(vector: NDArray[Any], recipe: Recipe) -> bytes:
    if not recipe.name.endswith(f"-{vector.size}"):
        raise RecipeMismatch(
            f"An embedding of {vector.size:,} numbers is not one of {recipe.name}."
        )
    try:
        return packed(vector)
    except ValueError as error:
        raise BadInput(f"That array cannot be compared: {error}.") from error
