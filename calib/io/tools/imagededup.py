"""imagededup. Its threshold counts bits, and includes its end."""

from functools import partial
from pathlib import Path

from calib.errors import BadInput
from calib.io.hash_encodings import Decoded
from calib.io.tools import table
from calib.io.tools.terms import Threshold, Tool, ToolSettings
from calib.text.commands import option

_HOW_TO_IMPORT = "Scan with a recipe such as imagededup:phash, or import its hashes"


def settings(rule: Threshold) -> ToolSettings:
    usage = f"hasher.find_duplicates(image_dir=..., max_distance_threshold={rule.th})"
    return ToolSettings("imagededup", {"max_distance_threshold": rule.th}, usage)


def _require_64_bits(file: Path, hashes: Decoded) -> Decoded:
    if hashes.width != 64:
        raise BadInput(
            f"The hashes in {file} have {hashes.width} bits, and imagededup's have 64. Save what "
            f"encode_images returns as JSON, or import the file without {option('from_')}."
        )
    return hashes


TOOL = Tool(
    partial(table.read, maker="imagededup", unpad=_require_64_bits),
    settings,
    how_to_import=_HOW_TO_IMPORT,
)
