"""The options that follow a recipe's name, as in `phash+mirror`, and the layout that they store."""

import re
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# The options that are either on or off.
SWITCHES = ("mirror", "turns", "borders", "audio", "patches")
_LAST_OPTION = re.compile(rf"(?is)(.*?)\s*\+\s*({'|'.join(SWITCHES)}|own:\w+)")

_TURNS = ("ROTATE_90", "ROTATE_180", "ROTATE_270")
_MIRRORED_TURNS = ("FLIP_TOP_BOTTOM", "TRANSPOSE", "TRANSVERSE")


class Options(NamedTuple):
    """A file is fingerprinted under several transforms: each of its `crops`, in each orientation.

    The upright ones come first. Two files are as close as an upright transform of one comes to any
    transform of the other. The fingerprints of any further `proposers` follow the transforms.
    `audio` and `patches` are for videos. A picture's patches are no part of its fingerprint.
    """

    mirror: bool = False
    turns: bool = False
    borders: bool = False
    audio: bool = False
    patches: bool = False
    proposers: tuple[str, ...] = ()

    def __str__(self) -> str:
        switched_on = [name for name in SWITCHES if getattr(self, name)]
        return "".join(f"+{name}" for name in [*switched_on, *self.proposers])

    @property
    def orientations(self) -> list[str | None]:
        """The orientations, as Pillow's `Transpose` names them. None is upright."""
        orientations: list[str | None] = [None]
        if self.turns:
            orientations += _TURNS
        if self.mirror:
            orientations.append("FLIP_LEFT_RIGHT")
        if self.mirror and self.turns:
            orientations += _MIRRORED_TURNS
        return orientations

    @property
    def crops(self) -> int:
        """The number of crops: the whole picture, and perhaps that without its border."""
        return 2 if self.borders else 1

    @property
    def transforms(self) -> int:
        return len(self.orientations) * self.crops

    @property
    def transform_pairs(self) -> list[tuple[int, int]]:
        """The pairs of two files' transforms that are compared: those with an upright one."""
        transforms = range(self.transforms)
        return [(a, b) for a in transforms for b in transforms if min(a, b) < self.crops]


PLAIN = Options()


def split_options(name: str) -> tuple[str, Options]:
    """Split a recipe's name from its options. Any other `+` stays in the name."""
    rest = name.strip()
    given = set()
    while parts := _LAST_OPTION.fullmatch(rest):
        rest = parts[1]
        given.add(parts[2].lower())
    switches = {switch: switch in given for switch in SWITCHES}
    return rest, Options(**switches, proposers=tuple(sorted(given.difference(SWITCHES))))


_LENGTH = struct.Struct("<I")


def joined(parts: Iterable[bytes]) -> bytes:
    """Join several strings of bytes, each after its length. Stores hold fingerprints so."""
    return b"".join(_LENGTH.pack(len(part)) + part for part in parts)


def parts_of(stored: bytes) -> list[memoryview]:
    """Split what `joined` made."""
    rest = memoryview(stored)
    parts = []
    while rest:
        end = _LENGTH.size + _LENGTH.unpack_from(rest)[0]
        parts.append(rest[_LENGTH.size : end])
        rest = rest[end:]
    return parts


def transforms_of(stored: bytes, options: Options) -> Sequence[bytes | memoryview]:
    """Return the fingerprint of each transform. A recipe with no options stores its one bare."""
    return [stored] if options == PLAIN else parts_of(stored)[: options.transforms]
