"""Makes a user's own function answer as calib's hash functions do."""

import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from calib.errors import BadInput
from calib.recipes import probes
from calib.recipes.image.tool_hashes import pack

Function = Callable[[Image.Image], Any]

_INTEGER_BITS = 64


def function_in(spelling: str) -> tuple[str, Function]:
    """Runs the file of `FILE.py:NAME`, and gives the name and the function."""
    file, _, name = spelling.strip().rpartition(":")
    path = Path(file).expanduser().absolute()
    if str(path.parent) not in sys.path:  # as for a script, so that it can import its neighbours
        sys.path.append(str(path.parent))
    try:
        function = runpy.run_path(str(path)).get(name)
    except (Exception, SystemExit) as error:
        raise BadInput(f"{path} cannot be run: {error!r}. Check the path and the code.") from error
    if not callable(function):
        raise BadInput(f"{path} has no function {name!r}. Write the recipe as FILE.py:FUNCTION.")
    return name, function


def length_of(function: Function, name: str, bits: int | None) -> int:
    """The function's number of bits, by trying it. `bits` is what the user says."""
    try:
        with Image.open(probes.PICTURES["jpeg"]) as image:
            return _number(function(image), bits)[1]
    except Exception as error:
        raise BadInput(
            f"{name} cannot be a recipe: {error}. It must take a Pillow image, and return "
            "booleans, an ImageHash, bytes, hex or an integer. Give `bits` for an integer that "
            f"does not have {_INTEGER_BITS}."
        ) from error


def own_hash(image: Image.Image, *, function: Function, bits: int) -> bytes:
    return _number(function(image), bits)[0].to_bytes(-(-bits // 8))


def _number(value: Any, bits: int | None) -> tuple[int, int]:
    """A hash as an unsigned number, and its bits."""
    value = getattr(value, "hash", value)
    if isinstance(value, bytes | bytearray):
        number, length = int.from_bytes(value), 8 * len(value)
    elif isinstance(value, str):
        number, length = int(value, 16), 4 * len(value.removeprefix("0x"))
        if value.startswith("0x"):  # `hex` drops leading zeros
            length = bits or _INTEGER_BITS
    elif isinstance(value, int | np.integer):
        number, length = int(value), bits or _INTEGER_BITS
    elif (array := np.asarray(value)).ndim and np.isin(array, (0, 1)).all():
        number, length = int.from_bytes(pack(array.astype(bool))), array.size
    else:
        raise ValueError(f"its result is no hash, but {type(value).__name__} {value!s:.40}")
    bits = bits or length
    if not (0 <= length - bits < 8 and -(1 << bits) <= 2 * number < 2 << bits):
        raise ValueError(f"its result is not a hash of {bits} bits")
    return number % (1 << bits), bits
