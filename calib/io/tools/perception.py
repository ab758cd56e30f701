"""perception. Its threshold is a share of the bits, and leaves out its end."""

import math
from functools import partial
from pathlib import Path

from calib.errors import BadInput
from calib.io.hash_encodings import Decoded
from calib.io.tools import table
from calib.io.tools.terms import Threshold, Tool, ToolSettings

_BLOCK_MEAN_BITS = 968


def settings(rule: Threshold) -> ToolSettings:
    # Half-way to the next distance, where neither < nor rounding can move a pair.
    threshold = (rule.th + 0.5) / rule.recipe.metric.scale.most
    usage = f"perception.tools.deduplicate(files, hashers=[(hasher, {threshold})])"
    return ToolSettings("perception", {"threshold": threshold}, usage)


def _unpadded(file: Path, hashes: Decoded) -> Decoded:
    """Drop the zeros that fill the last byte. Its hashes are squares, but for BlockMean's."""
    bits = math.isqrt(hashes.width) ** 2
    padding = hashes.width - bits
    if padding < 8 and not any(value and value % (1 << padding) for value in hashes.values):
        return Decoded(
            [None if value is None else value >> padding for value in hashes.values], bits
        )
    if hashes.width == _BLOCK_MEAN_BITS:
        return hashes
    raise BadInput(
        f"The hashes in {file} have {hashes.width:,} bits, as none of perception's Hamming hashers "
        "do. Those that use Euclidean distance, such as PHashU8, cannot be calibrated in bits."
    )


TOOL = Tool(partial(table.read, maker="perception", unpad=_unpadded), settings)
