"""Reads what the header of a JPEG XL codestream says, and its decoders do not pass on.

The fields are those of ISO/IEC 18181-1: SizeHeader, then ImageMetadata.
"""

from dataclasses import dataclass
from typing import NamedTuple

# The types of extra channel that have fields of their own, and CMYK's black.
ALPHA = 0
SPOT_COLOUR = 2
BLACK = 4
_MOSAIC = 5
_GREY = 1
# The widths that a header can give as a ratio to the height.
_SHAPES = (1, 12 / 10, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)

# A number begins with two bits, which choose one of four forms: so many bits, plus an offset.
_Forms = tuple[tuple[int, int], ...]
_SIDE = (9, 1), (13, 1), (18, 1), (30, 1)
_PREVIEW_SIDE = (6, 1), (8, 65), (10, 321), (12, 1345)
_PREVIEW_EIGHTHS = (0, 16), (0, 32), (5, 1), (9, 33)
_TICKS = (0, 100), (0, 1000), (10, 1), (30, 1)
_SECONDS = (0, 1), (0, 1001), (8, 1), (10, 1)
_LOOPS = (0, 0), (3, 0), (16, 0), (32, 0)
_WHOLE_BITS = (0, 8), (0, 10), (0, 12), (6, 1)
_FLOAT_BITS = (0, 32), (0, 16), (0, 24), (6, 1)
_CHANNEL_COUNT = (0, 0), (0, 1), (4, 2), (12, 1)
_ENUM = (0, 0), (0, 1), (4, 2), (6, 18)
_SHRINKING = (0, 0), (0, 3), (0, 4), (3, 1)
_NAME_BYTES = (0, 0), (4, 0), (5, 16), (10, 48)
_MOSAIC_COLOUR = (0, 1), (2, 0), (4, 3), (8, 19)


class Channel(NamedTuple):
    """An extra channel. Its entry in the header runs from bit `start` to bit `end`."""

    type: int
    premultiplied: bool
    start: int
    end: int


@dataclass(frozen=True)
class Header:
    """What a header says of its picture.

    `size` is as stored, before any turn. A picture in `xyb` is stored as it looks.
    """

    size: tuple[int, int]
    animated: bool = False
    bits: int = 8
    channels: tuple[Channel, ...] = ()
    xyb: bool = True
    grey: bool = False

    @property
    def alpha(self) -> Channel | None:
        """The first alpha channel, which is the one that is shown."""
        return next((channel for channel in self.channels if channel.type == ALPHA), None)

    @property
    def premultiplied(self) -> bool:
        """Whether its colours are stored multiplied by their alpha."""
        return self.alpha is not None and self.alpha.premultiplied

    @property
    def black(self) -> Channel | None:
        """The fourth ink of a picture in CMYK."""
        blacks = (channel for channel in self.channels if channel.type == BLACK)
        return None if self.xyb else next(blacks, None)


class _Bits:
    """A codestream's bits, which come least significant first."""

    def __init__(self, codestream: bytes) -> None:
        self._codestream = codestream
        self.position = 16  # after the signature

    def take(self, count: int) -> int:
        start, skipped = divmod(self.position, 8)
        self.position += count
        if self.position > 8 * len(self._codestream):
            raise EOFError("the file is cut off")
        covering = int.from_bytes(self._codestream[start : self.position // 8 + 1], "little")
        return (covering >> skipped) % (1 << count)

    def number(self, forms: _Forms) -> int:
        count, offset = forms[self.take(2)]
        return self.take(count) + offset


def read_header(codestream: bytes) -> Header:
    """Parses the start of a codestream. It raises `EOFError` if the header is cut off."""
    bits = _Bits(codestream)
    size = _size(bits)
    if bits.take(1):  # all else has its default
        return Header(size)
    animated = _is_animated(bits) if bits.take(1) else False
    depth = _depth(bits)
    bits.take(1)  # whether 16 bits suffice to decode it
    channels = tuple(_channel(bits) for _ in range(bits.number(_CHANNEL_COUNT)))
    xyb = bool(bits.take(1))
    grey = _is_grey(bits)
    return Header(size, animated=animated, bits=depth, channels=channels, xyb=xyb, grey=grey)


def _is_grey(bits: _Bits) -> bool:
    if bits.take(1):  # the default, which is sRGB
        return False
    bits.take(1)  # whether a profile follows
    return bits.number(_ENUM) == _GREY


def _size(bits: _Bits) -> tuple[int, int]:
    in_eighths = bits.take(1)

    def side() -> int:
        return 8 * (bits.take(5) + 1) if in_eighths else bits.number(_SIDE)

    height = side()
    shape = bits.take(3)
    width = int(height * _SHAPES[shape - 1]) if shape else side()
    return width, height


def _is_animated(bits: _Bits) -> bool:
    """Read the optional fields, of which the animation is the last."""
    bits.take(3)  # the orientation
    if bits.take(1):  # a size to show it at
        _size(bits)
    if bits.take(1):  # a preview
        side = _PREVIEW_EIGHTHS if bits.take(1) else _PREVIEW_SIDE
        bits.number(side)
        if not bits.take(3):
            bits.number(side)
    if not bits.take(1):
        return False
    for forms in (_TICKS, _SECONDS, _LOOPS):
        bits.number(forms)
    bits.take(1)  # whether its frames have timecodes
    return True


def _depth(bits: _Bits) -> int:
    if not bits.take(1):
        return bits.number(_WHOLE_BITS)
    depth = bits.number(_FLOAT_BITS)
    bits.take(4)  # how many of them are the exponent's
    return depth


def _channel(bits: _Bits) -> Channel:
    start = bits.position
    if bits.take(1):  # the default, which is plain alpha
        return Channel(ALPHA, premultiplied=False, start=start, end=bits.position)
    kind = bits.number(_ENUM)
    _depth(bits)
    bits.number(_SHRINKING)
    bits.take(8 * bits.number(_NAME_BYTES))
    premultiplied = kind == ALPHA and bool(bits.take(1))
    if kind == SPOT_COLOUR:
        bits.take(64)
    elif kind == _MOSAIC:
        bits.number(_MOSAIC_COLOUR)
    return Channel(kind, premultiplied=premultiplied, start=start, end=bits.position)
