"""The parts of a BMP: any bytes beside its header, its palette and its pixels."""

import struct
from collections.abc import Iterator

from calib.cleanup.versions.parts.part import Part, Region, stray

SIGNATURES = (b"BM",)

_FILE_HEADER = 14
_SHORT_HEADER = 40
_LONGEST_HEADER = 124
_PLAIN = 0
_WITH_MASKS = 3


def parts(whole: Region) -> Iterator[Part]:
    fields = struct.unpack("<10xIIiixxHII8xI", whole.head(50))
    start, header, width, height, bits, compression, compressed_size, colours = fields
    if not _SHORT_HEADER <= header <= _LONGEST_HEADER:
        raise ValueError("an unknown kind of header")
    masks = 12 if (header, compression) == (_SHORT_HEADER, _WITH_MASKS) else 0
    palette = 4 * (colours or 1 << bits) if bits <= 8 else 0
    row = (width * bits + 31) // 32 * 4
    size = row * abs(height) if compression in (_PLAIN, _WITH_MASKS) else compressed_size
    yield from stray(whole, [(0, _FILE_HEADER + header + masks + palette), (start, start + size)])
