"""imagehash. Subtracting two hashes gives bits, and the comparison is the caller's own."""

import math
from functools import partial
from pathlib import Path

from calib.io.hash_encodings import Decoded
from calib.io.tools import table
from calib.io.tools.terms import Threshold, Tool, ToolSettings

_HOW_TO_IMPORT = "Scan with a recipe such as imagehash:phash, or import its hashes"


def settings(rule: Threshold) -> ToolSettings:
    usage = f"Two pictures match when hash_a - hash_b <= {rule.th}."
    return ToolSettings("imagehash", {"max_distance": rule.th}, usage)


def _unpadded(_file: Path, hashes: Decoded) -> Decoded:
    """Narrow the hashes to a square, since an odd size leaves the first hex digit part empty.

    Other lengths, such as colorhash's, stay.
    """
    bits = math.isqrt(hashes.width) ** 2
    fits = hashes.width - bits < 4 and not any(value and value >> bits for value in hashes.values)
    return hashes._replace(width=bits) if fits else hashes


TOOL = Tool(
    partial(table.read, maker="imagehash", unpad=_unpadded), settings, how_to_import=_HOW_TO_IMPORT
)
