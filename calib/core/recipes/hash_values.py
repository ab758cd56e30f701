"""Reads hashes as a user's code gives them: one for a picture, or a list for a video's frames."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from calib.core.metrics.videos import FrameHashes, imported_frames
from calib.core.recipes.image.tool_hashes import pack

# The bits of a hash that is a whole number, unless the user says otherwise.
INTEGER_BITS = 64
_BINARY = re.compile(r"[01]{16,}")


def read_hash(value: Any, bits: int | None) -> tuple[int, int]:
    """A hash as an unsigned number, and its bits. A `ValueError` says why it is no such hash."""
    value = getattr(value, "hash", value)
    if isinstance(value, bytes | bytearray):
        number = int.from_bytes(value)
        length = 8 * len(value)
    elif isinstance(value, str):
        number = int(value, 16)
        length = 4 * len(value.removeprefix("0x"))
        if value.startswith("0x"):  # `hex` drops leading zeros
            length = bits or INTEGER_BITS
    elif isinstance(value, int | np.integer):
        number = int(value)
        length = bits or INTEGER_BITS
    elif (array := np.asarray(value)).ndim and np.isin(array, (0, 1)).all():
        number = int.from_bytes(pack(array.astype(bool)))
        length = array.size
    else:
        raise ValueError(f"its result is no hash, but {type(value).__name__} {value!s:.40}")
    bits = bits or length
    if not (0 <= length - bits < 8 and -(1 << bits) <= 2 * number < 2 << bits):
        raise ValueError(f"its result is not a hash of {bits} bits")
    return number % (1 << bits), bits


def listed_frames(given: Any) -> list[Any]:
    """The frames of a video, from a list, a generator, an array, or a mapping by time."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        return list(given.items())
    if isinstance(given, str | bytes | bytearray) or not isinstance(given, Iterable):
        raise ValueError(f"it is no list of frame hashes, but {type(given).__name__} {given!s:.40}")
    return list(given)


def bits_of_frames(frames: list[Any]) -> int:
    """The bits that each hash of some `listed_frames` has. There must be one or more."""
    values = [_split(frame)[1] for frame in frames]
    if all(isinstance(value, str) and _BINARY.fullmatch(value) for value in values):
        return len(values[0])
    if any(_is_uint8(value) and value.max(initial=0) > 1 for value in values):
        return 8 * int(np.size(values[0]))
    return _read_frame(values[0], None, place=0)[1]


def read_frames(frames: list[Any], *, bits: int, seconds: float | None = None) -> FrameHashes:
    """Make a video's fingerprint from its `listed_frames`, or raise a `ValueError`.

    A frame is a hash, or its time and its hash. Those without a time are spread evenly over the
    video's `seconds`, or else lie a second apart.
    """
    step = seconds / len(frames) if seconds and frames else 1
    records = []
    for place, frame in enumerate(frames):
        time, value = _split(frame)
        number, _ = _read_frame(value, bits, place=place)
        records.append((place * step if time is None else time, number.to_bytes(-(-bits // 8))))
    return imported_frames(records, bits=bits)


def _split(frame: Any) -> tuple[float | None, Any]:
    """A frame's time, if it has one, and its hash."""
    if not (isinstance(frame, tuple | list) and len(frame) == 2):
        return None, frame
    time, value = frame
    if not (isinstance(time, Real) and 0 <= float(time) < np.inf):
        raise ValueError(f"the time of a frame must be in seconds, and is {time!r:.40}")
    return float(time), value


def _read_frame(value: Any, bits: int | None, *, place: int) -> tuple[int, int]:
    """As `read_hash`. It also takes binary digits, and bytes in an array as OpenCV gives them."""
    readable = value
    if isinstance(value, str) and len(value) == bits and _BINARY.fullmatch(value):
        readable = int(value, 2)
    elif _is_uint8(value) and 8 * value.size == bits:
        readable = value.tobytes()
    try:
        return read_hash(readable, bits)
    except ValueError:
        wanted = f"a hash of {bits} bits" if bits else "a hash"
        raise ValueError(f"frame {place + 1} is not {wanted}, but {value!r:.80}") from None


def _is_uint8(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == np.uint8
