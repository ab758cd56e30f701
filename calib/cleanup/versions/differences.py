"""The ways in which two matching files can differ, and what follows from them."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple


class Aspect(Enum):
    """A way in which two files differ, with the words for the one that is ahead and the other.

    Some have no such order. The earlier an aspect stands here, the more it counts in choosing a
    representative.
    """

    ORIGINAL = "sensor data or layers", ""
    SCREENSHOT = "no screenshot around it", "inside a screenshot"
    FRAME = "no added frame or caption", "framed or captioned"
    COLOUR = "more colour", "less colour"
    DETAIL = "more detail", "less detail"
    CAMERA = "camera metadata that the other lacks", "less camera metadata"
    RESAVE = "the earlier encoding", "a re-save"
    ENLARGEMENT = "as much detail in fewer pixels", "an enlargement"
    SOURCE = "signs of being the source", ""
    RANGE = "more dynamic range", "less dynamic range"
    FRAMING = "more at the edges", "a crop of the first"
    PAGES = "further pages or frames", "no further pages"
    ANY_SOUND = "sound that the other lacks", "no sound"
    SOUND = "sound that the other lacks", "some sound missing"
    FIDELITY = "fuller sound", "poorer sound"
    BORDER = "no added border", "an added border"
    FINENESS = "seemingly finer detail", "seemingly coarser detail"
    FOOTAGE = "footage that the other lacks", "less footage"
    RATE = "more frames a second", "fewer frames a second"
    TRANSPARENCY = "transparency that the other lacks", "no transparency"
    HIDDEN = "a picture under its transparent pixels", "nothing under its transparent pixels"
    TRACK = "subtitles or another track that the other lacks", "a track missing"
    CHAPTERS = "chapters that the other lacks", "chapters missing"
    ATTACHMENT = "attached data that the other lacks", "less attached data"
    CONTRAST = "gentler contrast", "harder contrast"
    SOUND_RATE = "sound that may be better", "more compressed sound"
    DATE = "a date that the other lacks", "a date missing"
    NOTES = "keywords, notes or tags that the other lacks", "fewer tags"
    PROFILE = "a colour profile that the other lacks", "no colour profile"
    PRINT_SIZE = "a print size that the other lacks", "no print size"
    UNLISTED = "a layout in which calib cannot account for every part", ""
    EXPOSURE = ("taken at another time",)
    OTHER = ("another shot, or heavily edited",)
    REFRAMED = ("in another frame",)
    MIRROR = ("mirrored",)
    TURN = ("turned",)
    TILT = ("tilted",)
    STRETCH = ("stretched",)
    SPEED = ("played at another speed",)
    MIX = ("another mix of sound",)
    SYNC = ("sound that is earlier or later",)
    TONE = ("other brightness",)
    TINT = ("other colours",)
    PART = ("different in places",)
    DOUBT = ("not shown to be a lesser copy",)


# To be behind in one of these is to have been edited, which makes a version and not a copy.
_EDITS = {
    *(Aspect.SCREENSHOT, Aspect.FRAME, Aspect.SOURCE),
    *(Aspect.COLOUR, Aspect.FRAMING, Aspect.CONTRAST),
}
# These say how one lies on the other, which is what a person sees first.
_LAYOUT = {
    *(Aspect.SCREENSHOT, Aspect.FRAME, Aspect.FRAMING, Aspect.REFRAMED),
    *(Aspect.MIRROR, Aspect.TURN),
}
_ORIENTATION = {Aspect.MIRROR, Aspect.TURN, Aspect.TILT}
# With these, two files may as well be two shots.
_UNRELATED = {Aspect.EXPOSURE, Aspect.OTHER, Aspect.PART}
# An edit can as easily put a file ahead in these.
HINTS = {
    *(Aspect.FINENESS, Aspect.CONTRAST, Aspect.SOUND_RATE, Aspect.DATE, Aspect.NOTES),
    *(Aspect.PROFILE, Aspect.PRINT_SIZE, Aspect.UNLISTED),
}
MOST_REASONS = 3
_ORDER = {aspect: place for place, aspect in enumerate(Aspect)}


class Difference(NamedTuple):
    """An `aspect`, and who is `ahead` in it: 0 for the first file, 1 for the second, or None."""

    aspect: Aspect
    ahead: int | None = None


class Relation(NamedTuple):
    """How a second file differs from a first. Without any difference, each holds the other."""

    differences: tuple[Difference, ...] = ()

    @classmethod
    def of(cls, differences: Iterable[Difference]) -> "Relation":
        """Puts the differences in order of weight, each once."""

        def place(difference: Difference) -> tuple[int, int]:
            return _ORDER[difference.aspect], difference.ahead or 0

        return cls(tuple(sorted(set(differences), key=place)))

    def reversed(self) -> "Relation":
        return Relation.of(swapped(self.differences))

    def to_json(self) -> list[tuple[str, int | None]]:
        return [(aspect.name, ahead) for aspect, ahead in self.differences]

    @classmethod
    def from_json(cls, rows: Iterable[tuple[str, int | None]]) -> "Relation":
        return cls(tuple(Difference(Aspect[name], ahead) for name, ahead in rows))

    @property
    def holds(self) -> bool:
        """Whether the first file holds all that the second has."""
        return all(ahead == 0 and aspect not in _EDITS for aspect, ahead in self.differences)

    @property
    def related(self) -> bool:
        """Whether the two are shown to be one picture or one recording."""
        aspects = {aspect for aspect, _ in self.differences}
        return Aspect.SOURCE in aspects or not aspects & _UNRELATED

    @property
    def reoriented(self) -> bool:
        """Whether one is mirrored, turned or tilted."""
        return any(aspect in _ORIENTATION for aspect, _ in self.differences)

    @property
    def deciding(self) -> Difference | None:
        """The weightiest aspect in which just one of the files is ahead."""
        one_sided = (
            Difference(aspect, ahead)
            for aspect, ahead in self.differences
            if ahead is not None and (aspect, 1 - ahead) not in self.differences
        )
        return next(one_sided, None)

    @property
    def words(self) -> str:
        """Describes the second file in a few reasons: first whatever keeps it from being spare.

        Among those, how it lies on the first file leads.
        """
        one_sided = [
            aspect
            for aspect, ahead in self.differences
            if ahead == 0 and (aspect, 1) not in self.differences
        ]
        has = [aspect.value[0] for aspect, ahead in self.differences if ahead != 0]
        edits = [aspect.value[1] for aspect in one_sided if aspect in _EDITS]
        lacks = [aspect.value[1] for aspect in one_sided if aspect not in _EDITS]
        # Doubt is worth a word only where nothing more definite stands in the way.
        if len(has) > 1 and Aspect.DOUBT.value[0] in has:
            has.remove(Aspect.DOUBT.value[0])
        reasons = list(dict.fromkeys(filter(None, has + edits + lacks)))
        reasons.sort(key=lambda reason: not any(reason in aspect.value for aspect in _LAYOUT))
        return ", ".join(reasons[:MOST_REASONS]) or "the same content"


def swapped(differences: Iterable[Difference]) -> list[Difference]:
    """The same differences, with the two files the other way round."""
    return [
        Difference(aspect, None if ahead is None else 1 - ahead) for aspect, ahead in differences
    ]


def ahead_in(aspect: Aspect, first: float, second: float, *, by: float = 1) -> list[Difference]:
    """Names the file whose figure is over `by` times the other's. The list is empty if none is."""
    return [
        Difference(aspect, side)
        for side, (figure, other) in enumerate([(first, second), (second, first)])
        if figure > by * other
    ]
