"""Compares the contents of a library's files, and remembers what it found."""

import hashlib
from collections.abc import Callable
from functools import lru_cache, partial

from calib.cleanup.files.disk import content_now
from calib.cleanup.groups.group import Member
from calib.cleanup.groups.picture_comparer import ComparePictures, PictureComparer, PictureFile
from calib.cleanup.versions.differences import Aspect, Difference, Relation
from calib.cleanup.versions.reels import Reel
from calib.cleanup.versions.videos import compare_videos
from calib.collection.snapshot import Snapshot
from calib.errors import UnreadableFile
from calib.store.cache import Cache
from calib.store.file_table import File

# Raise it with any change to what `versions/` finds, so that the cached relations go unused.
_METHOD = "relation 8"
# The hashes line two videos up to within their samples' spacing.
_LEAST_REACH = 1.0
_MOST_REACH = 6.0
_MOST_REELS = 24  # each holds a temporary file open


class Comparer:
    """Compares the files of one group, in one thread. It calls `alive` as it works.

    While it compares two videos, it gives `report` the share of that which is done. It compares
    pictures in this process, unless it is given another way to `compare_pictures`.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        cache: Cache,
        alive: Callable[[], None],
        report: Callable[[float], None] = lambda _share: None,
        compare_pictures: ComparePictures | None = None,
    ) -> None:
        self._snapshot = snapshot
        self._cache = cache
        self._alive = alive
        self._compare_pictures = compare_pictures or PictureComparer()
        self._reel = lru_cache(maxsize=_MOST_REELS)(partial(Reel, alive=alive))
        self._report = report

    def compare(self, first: Member, second: Member) -> Relation | UnreadableFile:
        """How the second file differs from the first, or why they cannot be compared."""
        try:
            return self._relation(first, second)
        except UnreadableFile as error:
            return UnreadableFile(error.path, error.reason)  # its traceback would hold pictures

    def _relation(self, first: Member, second: Member) -> Relation:
        """Their relation, from the cache if it is there. It may raise `UnreadableFile`."""
        one, other = self._content(first), self._content(second)
        if one == other:
            return Relation()
        if other < one:
            return self._relation(second, first).reversed()
        key = hashlib.sha256(f"{_METHOD} {one} {other}".encode()).digest()
        return Relation.from_json(
            self._cache.get(key, lambda: self._compare_unchanged(first, second).to_json())
        )

    def _content(self, member: Member) -> str:
        if member.on_disk.problem:
            raise UnreadableFile(member.file.path, member.on_disk.problem)
        return content_now(self._snapshot.catalog, member.file)

    def _compare_unchanged(self, first: Member, second: Member) -> Relation:
        """Compares the two, and makes sure that neither changed meanwhile."""
        self._alive()
        try:
            relation = self._read(first.file, second.file)
        except UnreadableFile:
            raise
        except Exception as error:  # one odd pair must not stop the others
            raise UnreadableFile(second.file.path, f"comparing it failed ({error!r})") from error
        for member in (first, second):
            if member.on_disk.has_changed():
                raise UnreadableFile(member.file.path, "it changed while it was being read")
        return relation

    def _read(self, first: File, second: File) -> Relation:
        catalog = self._snapshot.catalog
        if "video" not in map(catalog.media_kind, (first, second)):
            return self._compare_pictures(self._picture_file(first), self._picture_file(second))
        starts = [0.0, 0.0]
        reach = _MOST_REACH
        if first.kind == "video":
            tracks = self._snapshot.tracks((first.content or b"", second.content or b""))
            if any(track.tempo != 1 for track in tracks):
                return Relation.of([Difference(Aspect.SPEED)])
            starts = [track.start for track in tracks]
            reach = min(max(_LEAST_REACH, *(track.step for track in tracks)), _MOST_REACH)
        one, other = (self._reel(catalog.settings.root / file.path) for file in (first, second))
        return compare_videos(one, other, starts=starts, reach=reach, report=self._report)

    def _picture_file(self, file: File) -> PictureFile:
        """The scan's descriptor saves making one, and aligns a picture as it matched."""
        pictures = self._snapshot.whole.one("image")
        is_described = pictures.patches and file.content in pictures.catalog.paths
        scanned = partial(pictures.descriptors.of, file.content or b"") if is_described else None
        return PictureFile(self._snapshot.catalog.settings.root / file.path, scanned)
