"""The options that follow a recipe's name, as in `phash+mirror`, and the layout that they store."""

import re
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# The options that are either on or off.
SWITCHES = ("mirror", "turns", "borders", "audio")
_LAST_OPTION = re.compile(rf"(?is)(.*?)\s*\+\s*({'|'.join(SWITCHES)}|own:\w+)")

_TURNS = ("ROTATE_90", "ROTATE_180", "ROTATE_270")
_MIRRORED_TURNS = ("FLIP_TOP_BOTTOM", "TRANSPOSE", "TRANSVERSE")


class Options(NamedTuple):
    """A file is fingerprinted under several transforms: each of its `crops`, in each orientation.

    The upright ones come first. Two files are as close as an upright transform of one comes to any
    transform of the other. The fingerprints of any further `proposers` follow the transforms.
    """

    mirror: bool = False
    turns: bool = False
    borders: bool = False
    audio: bool = False
    proposers: tuple[str, ...] = ()

    def __str__(self) -> str:
        switched_on = [name for name in SWITCHES if getattr(self, name)]
        return "".join(f"+{name}" for name in [*switched_on, *self.proposers])

    @property
    def orientations(self) -> list[str | None]:
        """As Pillow's `Transpose` names them. None is upright."""
        mirrored = ["FLIP_LEFT_RIGHT", *_MIRRORED_TURNS * self.turns] * self.mirror
        return [None, *_TURNS * self.turns, *mirrored]

    @property
    def crops(self) -> int:
        """Whole, and then without its border."""
        return 1 + self.borders

    @property
    def transforms(self) -> int:
        return len(self.orientations) * self.crops

    @property
    def transform_pairs(self) -> list[tuple[int, int]]:
        transforms = range(self.transforms)
        return [(a, b) for a in transforms for b in transforms if min(a, b) < self.crops]


PLAIN = Options()


def split_options(name: str) -> tuple[str, Options]:
    """The recipe's own name, and its options. Any other `+` stays in the name."""
    rest, given = name.strip(), set()
    while parts := _LAST_OPTION.fullmatch(rest):
        rest = parts[1]
        given.add(parts[2].lower())
    mirror, turns, borders, audio = (switch in given for switch in SWITCHES)
    proposers = tuple(sorted(given.difference(SWITCHES)))
    return rest, Options(mirror, turns, borders, audio, proposers)


_LENGTH = struct.Struct("<I")


def joined(parts: Iterable[bytes]) -> bytes:
    """Several strings of bytes as one. Stores hold fingerprints in this layout."""
    return b"".join(_LENGTH.pack(len(part)) + part for part in parts)


def parts_of(stored: bytes) -> list[memoryview]:
    rest, parts = memoryview(stored), []
    while rest:
        end = _LENGTH.size + _LENGTH.unpack_from(rest)[0]
        parts.append(rest[_LENGTH.size : end])
        rest = rest[end:]
    return parts


def transforms_of(stored: bytes, options: Options) -> Sequence[bytes | memoryview]:
    """A recipe with no options stores its one hash bare."""
    return [stored] if options == PLAIN else parts_of(stored)[: options.transforms]
