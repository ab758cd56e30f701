"""Finds the files of a folder that belong together, by how their names relate.

A file belongs to the pictures or videos that it is most closely named after. Its own ending plays
no part, except to tell whether it is a picture or a video itself.
"""

import os
import re
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from calib.core.media.names import MEDIA_SUFFIXES, RAW_SUFFIXES, UNSUPPORTED_RAW

# One shot can be a photo, a RAW file and a clip, and none of them stands in for another.
_ROLES = (
    dict.fromkeys(MEDIA_SUFFIXES, "other")
    | dict.fromkeys(RAW_SUFFIXES | UNSUPPORTED_RAW, "raw")
    | dict.fromkeys((".jpg", ".jpeg", ".heic", ".heif", ".hif"), "photo")
    | dict.fromkeys((".mov", ".mp4", ".mp"), "clip")
)
# A repeated name gets a number, which some programs put last: x(1).jpg has x.jpg(1).json.
_COUNTER = re.compile(r" ?\(\d+\)")
# A letter before the number marks a variant: IMG_1234.HEIC has IMG_O1234.AAE.
_VARIANT_MARK = re.compile(r"(?<=[_-])[a-z](?=\d)")
_WORD_START = re.compile(r"(?<=[\W_])[^\W_]")
_LAST_WORD = re.compile(r"(?<=...)[\W_][^\W\d_]+$")
# Four digits or more, and no year.
_SERIAL = re.compile(r"(?<!\d)(?!(?:19|20)\d\d(?!\d))\d{4,}")
_UP_TO_LAST_DIGIT = re.compile(r"[^.]*\d")
# A name must be this long to count in the middle of another, or to go on into a longer word.
_TELLING_LENGTH = 3
# From this length on, a name may have been cut off anywhere.
_CUT_LENGTH = 20
# More files than this that build on one name are a series, such as the frames of a film.
_LARGEST_FAMILY = 12
# But a long name is no coincidence, as for the pictures of one post and its caption.
_LARGEST_POST = 100
# A crowded folder takes seconds, and each thread would work it out for itself.
_READING = Lock()


class Relatives(NamedTuple):
    """The files of its folder that a file is related to by name.

    `companions` go with it whatever they hold: its sidecars, the other halves of its shot, and
    their sidecars. A sidecar's are the files that it describes. `namesakes` are pictures or videos
    that go with it unless they are its copies: IMG_7_depth.png does, and IMG_7_small.png does not.
    `siblings` counts those whose names differ only in a last word, as a card's front and back do.
    """

    companions: tuple[Path, ...] = ()
    namesakes: tuple[Path, ...] = ()
    siblings: int = 0


def relatives_of(path: Path) -> Relatives:
    """Finds a file's relatives in its folder, as that is now."""
    with suppress(OSError, ValueError):
        with _READING:
            folder = _folder(path.parent, path.parent.stat().st_mtime_ns)
        companions = folder.companions(path.name)
        namesakes = set(folder.namesakes.get(path.name, ())) - companions
        return Relatives(
            companions=tuple(map(path.with_name, sorted(companions))),
            namesakes=tuple(map(path.with_name, sorted(namesakes))),
            siblings=folder.siblings.get(path.name, 0),
        )
    return Relatives()


def is_half(path: Path) -> bool:
    """Whether a companion is itself a picture or a video, and not a RAW file or a sidecar."""
    return _Name.of(path.name).role in ("photo", "clip", "other")


class _Name(NamedTuple):
    """A file's name as `given`, `folded` to one case, and as a `stem` without its ending.

    Its `role` is what it is in a shot. A sidecar has none.
    """

    given: str
    folded: str
    stem: str
    role: str | None

    @classmethod
    def of(cls, given: str) -> "_Name":
        folded = unicodedata.normalize("NFC", given).casefold()
        stem, suffix = os.path.splitext(folded)  # noqa: PTH122
        role = None if given.startswith(".") else _ROLES.get(suffix)
        return cls(given, folded, stem, role=role)

    @property
    def shot(self) -> str:
        """What a camera numbered it as, before programs added to that. It may be empty."""
        numbered = _UP_TO_LAST_DIGIT.match(_COUNTER.sub("", self.stem))
        return numbered[0] if numbered else ""

    @property
    def number(self) -> str:
        """Its last long number, which a renamed file keeps. It may be empty."""
        return next(reversed(_SERIAL.findall(self.stem)), "")

    def is_half_of(self, other: "_Name") -> bool:
        return self.role != other.role and "other" not in (self.role, other.role)


@lru_cache(maxsize=4096)
def _folder(path: Path, _mtime_ns: int) -> "_Folder":
    return _Folder(map(_Name.of, os.listdir(path)))  # noqa: PTH208


class _Folder:
    """The relations among all the names of one folder."""

    def __init__(self, names: Iterable[_Name]) -> None:
        self.namesakes = defaultdict[str, set[str]](set)
        self._halves = defaultdict[str, set[str]](set)
        self._sidecars = defaultdict[str, set[str]](set)
        self._owners = dict[str, set[str]]()
        every = list(names)
        media = _Media([name for name in every if name.role])
        self._relate(media)
        self._relate_by_number(media)
        self.siblings = _count_siblings(media.names)
        for sidecar in (name for name in every if not name.role):
            for owner in media.described_by(sidecar):
                self._sidecars[owner.given].add(sidecar.given)
                self._owners.setdefault(sidecar.given, set()).add(owner.given)

    def companions(self, name: str) -> set[str]:
        halves = self._halves.get(name, set())
        sidecars = (self._sidecars.get(owner, ()) for owner in (name, *halves))
        return halves.union(self._owners.get(name, ()), *sidecars)

    def _relate(self, media: "_Media") -> None:
        """Links the pictures and videos whose names are the same, or build on one another."""
        parents = {name: media.built_on_by(name) for name in media.names}
        family_sizes = Counter(
            (found[0].stem, name.role) for name, found in parents.items() if found
        )
        for name, found in parents.items():
            twins = [other for other in media.by_stem[name.stem] if other != name]
            for twin in twins:
                self._link(name, twin, as_halves=name.is_half_of(twin))
            if found and family_sizes[found[0].stem, name.role] <= _LARGEST_FAMILY:
                self._link_to_parents(name, found)
            elif not twins:
                for other in filter(name.is_half_of, media.of_shot(name.shot)):
                    if len(media.by_stem[other.stem]) == 1:
                        self._link(name, other, as_halves=True)

    def _relate_by_number(self, media: "_Media") -> None:
        """Links files that share only a number, as namesakes: two cameras may count alike."""
        single = {name for name in media.names if name.given not in self._halves}
        for name in single:
            for other in filter(name.is_half_of, single.intersection(media.numbered(name.number))):
                self._link(name, other, as_halves=False)

    def _link_to_parents(self, name: _Name, parents: list[_Name]) -> None:
        stem = parents[0].stem
        has_its_role = any(parent.role == name.role for parent in parents)
        # A number alone, as in "beach 2", only tells two files of one name apart.
        adds_a_word = any(map(str.isalpha, name.stem[len(stem) :]))
        for parent in parents:
            has_one_clip = [name.role, parent.role].count("clip") == 1
            if name.is_half_of(parent) and not has_its_role:
                self._link(name, parent, as_halves=True)
            elif adds_a_word and (has_one_clip or len(stem) >= _TELLING_LENGTH):
                self._link(name, parent, as_halves=False)

    def _link(self, first: _Name, second: _Name, *, as_halves: bool) -> None:
        links = self._halves if as_halves else self.namesakes
        links[first.given].add(second.given)
        links[second.given].add(first.given)


class _Media:
    """A folder's pictures and videos, to be looked up by the beginnings of their names."""

    def __init__(self, names: list[_Name]) -> None:
        self.names = sorted(names, key=lambda name: name.folded)
        self.by_stem = defaultdict[str, list[_Name]](list)
        self._by_name = defaultdict[str, list[_Name]](list)
        self._by_shot = defaultdict[str, list[_Name]](list)
        self._by_number = defaultdict[str, list[_Name]](list)
        for name in self.names:
            self._by_number[name.number].append(name)
            self._by_name[name.folded].append(name)
            self.by_stem[name.stem].append(name)
            self._by_shot[name.shot].append(name)
        keys = *self._by_name, *self.by_stem, *self._by_shot
        self._lengths = sorted({len(key) for key in keys if key}, reverse=True)

    def of_shot(self, shot: str) -> list[_Name]:
        names = self._by_shot.get(shot, []) if len(shot) >= _TELLING_LENGTH else []
        return names if len(names) <= _LARGEST_FAMILY else []

    def numbered(self, number: str) -> list[_Name]:
        names = self._by_number.get(number, []) if number else []
        return names if len(names) <= _LARGEST_FAMILY else []

    def built_on_by(self, name: _Name) -> list[_Name]:
        """The files with the longest stem that this one's adds to."""
        beginnings = (start for start in self._beginnings(name.stem) if start != name.stem)
        return next(filter(None, map(self.by_stem.get, beginnings)), [])

    def described_by(self, sidecar: _Name) -> list[_Name]:
        """The files whose names have the longest stretch in common with the sidecar's."""
        matches = [self._named_in(spelling) for spelling in _spellings(sidecar.folded)]
        plain = _COUNTER.sub("", sidecar.stem)
        matches += [self._going_on_from(cut) for cut in (plain, plain.partition(".")[0])]
        if not any(owners for _, owners in matches):
            later = (sidecar.folded[word.start() :] for word in _WORD_START.finditer(sidecar.stem))
            matches += [
                found for found in map(self._named_in, later) if found[0] >= _TELLING_LENGTH
            ]
        return max(matches, key=lambda match: match[0])[1] or self.numbered(sidecar.number)

    def _named_in(self, text: str) -> tuple[int, list[_Name]]:
        """The files whose name `text` begins with, and the length of that beginning."""
        for key in self._beginnings(text):
            if names := self._by_name.get(key) or self.by_stem.get(key) or self.of_shot(key):
                return len(key), names
        return 0, []

    def _going_on_from(self, cut: str) -> tuple[int, list[_Name]]:
        """The files whose names begin with `cut`, and its length, if that tells anything."""
        first = bisect_left(self.names, cut, key=lambda name: name.folded)
        most = _LARGEST_POST if len(cut) >= _CUT_LENGTH else _LARGEST_FAMILY
        following = self.names[first : first + most + 1]
        longer = list(takewhile(lambda name: name.folded.startswith(cut), following))
        names = [n for n in longer if len(cut) >= _CUT_LENGTH or _may_end_at(n.folded, len(cut))]
        is_telling = len(cut) >= _TELLING_LENGTH and len(longer) <= most
        return (len(cut), names) if names and is_telling else (0, [])

    def _beginnings(self, text: str) -> Iterator[str]:
        """The beginnings of `text` that could be a name here, the longest first."""
        return (text[:n] for n in self._lengths if n <= len(text) and _may_end_at(text, n))


def _count_siblings(names: Iterable[_Name]) -> dict[str, int]:
    families = defaultdict(list)
    for name in names:
        if word := _LAST_WORD.search(name.stem):
            families[name.stem[: word.start()]].append(name.given)
    small = (family for family in families.values() if 1 < len(family) <= _LARGEST_FAMILY)
    return {name: len(family) - 1 for family in small for name in family}


def _may_end_at(text: str, length: int) -> bool:
    """Whether a name may end there: IMG_7 is the beginning of IMG_7b, but not of IMG_70."""
    joint = text[length - 1 : length + 1]
    if len(joint) < 2:
        return True
    return not joint.isdigit() and not (joint.isalpha() and length <= _TELLING_LENGTH)


def _spellings(sidecar: str) -> list[str]:
    """A sidecar's name, and how its file's would begin if programs had not changed it."""
    visible = sidecar.lstrip("._")
    spellings = [sidecar, visible, _VARIANT_MARK.sub("", visible)]
    if counter := _COUNTER.search(sidecar):
        pieces = _COUNTER.sub("", sidecar).split(".")
        for dots in range(1, len(pieces)):
            spellings.append(".".join(pieces[:dots]) + counter[0] + "." + ".".join(pieces[dots:]))
    return list(dict.fromkeys(spellings))
