"""Which of two copies is the better one to keep, and why."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from calib.media.facts import Facts
from calib.store.catalog import Catalog, File

# Encoders pad and drop a few frames, and a border adds pixels but no detail.
_SAME_SECONDS, _SAME_PIXELS = 0.5, 1.25


class Level(NamedTuple):
    """A file's length and pixels, each raised to the most of those that have about as much."""

    seconds: float
    pixels: float


class KeepPriority(NamedTuple):
    """The lower one is better."""

    shortness: float
    partial: bool
    coarseness: float
    smallness: int
    link: bool
    mtime_ns: int
    path_length: int
    path: str

    @classmethod
    def of(cls, file: File, facts: Facts, *, link: bool) -> "KeepPriority":
        """As yet without a level."""
        quality = 0, file.status == "partial", 0, -(facts.size or 0)
        return cls(*quality, link, file.mtime_ns, len(file.path), file.path)

    def at(self, level: Level) -> "KeepPriority":
        return KeepPriority(-level.seconds, self.partial, -level.pixels, *self[3:])

    def reason_over(self, other: "KeepPriority") -> str:
        fields = zip(self._fields, self, other, strict=True)
        return next(_REASONS[name] for name, own, theirs in fields if own != theirs)


_REASONS = {
    "shortness": "longest",
    "partial": "not cut off",
    "coarseness": "most pixels",
    "smallness": "largest file at about the top resolution",
    "link": "not a link",
    "mtime_ns": "oldest",
    "path_length": "shortest path",
    "path": "first by name",
}


def levelled(facts: Sequence[Facts], component: Sequence[int]) -> list[Level]:
    """Among the files of one `component` of matches, a higher level always means truly more."""

    def raised(values: list[float], about: Callable[[float, float], bool]) -> list[float]:
        tops: dict[int, float] = {}
        levels = values.copy()
        for item in sorted(range(len(values)), key=values.__getitem__, reverse=True):
            top = tops.get(component[item], values[item])
            levels[item] = tops[component[item]] = top if about(values[item], top) else values[item]
        return levels

    seconds = raised([f.seconds or 0 for f in facts], lambda own, top: top <= own + _SAME_SECONDS)
    pixels = raised([f.pixels for f in facts], lambda own, top: top <= own * _SAME_PIXELS)
    return list(map(Level, seconds, pixels))


class Copy(NamedTuple):
    priority: KeepPriority
    file: File
    facts: Facts


class KeepOrder:
    """Sorts a catalog's files from the best copy to the worst. It reads each one's facts once."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._copies: dict[bytes, list[Copy]] = {}

    def copies(self, content: bytes) -> list[Copy]:
        """The byte-identical files of one content, best first. Their priorities have no level."""
        if content not in self._copies:
            catalog, files = self._catalog, self._catalog.files_of(content)
            facts = catalog.facts(files[0])

            def priority(file: File) -> KeepPriority:
                # Keeping a link in place of its target would keep nothing.
                link = len(files) > 1 and os.path.islink(catalog.settings.root / file.path)  # noqa: PTH114
                return KeepPriority.of(file, facts, link=link)

            self._copies[content] = sorted(Copy(priority(file), file, facts) for file in files)
        return self._copies[content]

    def levels(self, components: Mapping[bytes, int]) -> dict[bytes, Level]:
        """`components` has the number of each content's connected group."""
        facts = [self.copies(content)[0].facts for content in components]
        return dict(zip(components, levelled(facts, list(components.values())), strict=True))

    def best_first(self, levels: Mapping[bytes, Level]) -> list[bytes]:
        return sorted(levels, key=lambda c: self.copies(c)[0].priority.at(levels[c]))
