"""What the views show of the library's files. A browser names a file by its number alone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

from PIL import Image

from calib.calibration.tuning.examples import Example
from calib.collection.showable import path_to_show
from calib.collection.snapshot import Snapshot
from calib.core.media.facts import Facts, read_facts, read_seconds
from calib.core.media.previews import inline, jpeg_of, shown_frames, shown_picture, stills
from calib.core.media.synthetic.movement import Movement
from calib.core.verifiers.pixels.relations import Relation, relation_of
from calib.errors import UnreadableFile
from calib.labelling.cells import Cell, Decoy
from calib.search.video.alignment import Track, moments
from calib.store.catalog import Catalog
from calib.store.file_table import File
from calib.text.wording import clock, printable
from calib.ui.frame_streamer import RATE, FrameStreamer, in_step
from calib.ui.overlay import overlay_of

Json = dict[str, Any]

# A 12-megapixel JPEG decodes to 1,000 pixels at a quarter of its size, which is twice as quick.
_PICTURE_SIDE = 1000
_THUMBNAIL_SIDE = 320
# Zooming fetches up to this many pixels, and no side longer than a JPEG can have.
_MOST_PIXELS = 64_000_000
_LONGEST_SIDE = 65_000
_STRIP_LENGTH = 5
_MADE_UP = "A check: the same file, shown with one part moved"


class Gallery:
    """Numbers the library's files for a view, and gives their pictures and frames.

    A number never comes to mean another file. Each of `loads` is safe in any thread.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._files: list[File] = []
        self._numbers: dict[tuple[Path, File, Movement | None], int] = {}
        self._movements: dict[int, Movement] = {}  # for the made-up sides of decoys
        self._problems: dict[int, str | None] = {}  # how each file's last load went
        self.tracks = lru_cache(maxsize=32)(self._fine_tracks)
        self._streamer = FrameStreamer()
        self._numbering = Lock()

    def follow(self, snapshot: Snapshot) -> None:
        """Go on with a later state of the library."""
        self.snapshot = snapshot

    @property
    def loads(self) -> list[Callable[..., object]]:
        return [self.thumbnails, self.pair, self.detail, self.strips, self.second]

    def number(self, path: str, movement: Movement | None = None) -> int:
        """The number of a file, or with a `movement`, of the picture as it looks after that."""
        file = self._catalog.file_at(path)
        with self._numbering:
            key = self._catalog.settings.root, file, movement
            number = self._numbers.setdefault(key, len(self._files))
            if number == len(self._files):
                self._files.append(file)
            if movement:
                self._movements[number] = movement
        return number

    def path(self, number: int) -> str:
        return self._files[number].path

    def name(self, number: int) -> str:
        """What to call it on a page."""
        return _MADE_UP if number in self._movements else printable(self.path(number))

    def numbers(self, pair: Cell) -> list[int]:
        if isinstance(pair, Decoy):
            path = self._catalog.name(pair.content)
            sides = [self.number(path), self.number(path, pair.movement)]
            return sides[::-1] if pair.moved_first else sides
        return [self.number(self._catalog.name(content)) for content in pair]

    def problems(self, pair: Cell) -> dict[bytes, str]:
        """Why either file cannot be shown. One that has not been loaded yet is tried now."""
        problems = {}
        for content, number in self._by_content(pair).items():
            if not self._was_shown(number):
                self.thumbnail(number)
            if problem := self._problems[number]:
                problems[content] = problem
        return problems

    def not_shown(self, pair: Cell) -> set[bytes]:
        """The files of the pair that failed to load, or are still loading."""
        numbers = self._by_content(pair).items()
        return {content for content, number in numbers if not self._was_shown(number)}

    def card(self, example: Example) -> Json:
        """What a view shows of an example pair, apart from its thumbnails."""
        return {
            "files": self.numbers(example.pair),
            "names": [printable(self._catalog.name(content)) for content in example.pair],
            "evidence": example.evidence,
            "label": example.label,
        }

    def thumbnail(self, number: int) -> Json:
        return self._picture(number, _THUMBNAIL_SIDE)

    def images(
        self, number: int, *, side: int, times: Sequence[float] | None = None
    ) -> list[Image.Image]:
        """A picture, or a video at the rising `times`. There are none if it has a `problem`."""
        movement = self._movements.get(number)
        try:
            path = self._path(number)
            if times is None:
                images = [shown_picture(path, side=side, movement=movement)]
            else:
                images = list(shown_frames(path, times, side=side, movement=movement))
        except UnreadableFile as error:
            problem = f"{self.path(number)} cannot be shown: {error.reason}."
            self._problems[number] = printable(problem)
            return []
        self._problems[number] = None
        return images

    def problem(self, number: int) -> str | None:
        """Why a file could not be shown when it was last tried."""
        return self._problems.get(number)

    def thumbnails(self, first: int, *others: int) -> list[Json]:
        """The thumbnails of files that are shown together. Videos show a moment that they share."""
        numbers = first, *others
        if not others or not all(map(self._is_video, numbers)):
            return list(map(self.thumbnail, numbers))
        times = _shared_times([self._tracks_for_thumbnails(first, other) for other in others])
        return [
            self._picture(number, _THUMBNAIL_SIDE, time)
            for number, time in zip(numbers, times, strict=True)
        ]

    def pair(self, a: int, b: int) -> Json:
        """All that a comparison opens with. Times are on the two videos' common clock."""
        if not (self._is_video(a) and self._is_video(b)):
            sides = [
                self._about(number) | self._picture(number, _PICTURE_SIDE) for number in (a, b)
            ]
            overlay = overlay_of(self.relation(a, b))
            return {"sides": sides, "side": _PICTURE_SIDE, "overlay": overlay}
        tracks = self.tracks(a, b)
        both_playing = max(track.start for track in tracks)
        sides = [
            self._about(number)
            | self._picture(number, _THUMBNAIL_SIDE, track.own_time(both_playing))
            | {"plays": [track.start, track.end], "found": track.found_spans().tolist()}
            | {"tempo": track.tempo}
            for number, track in zip((a, b), tracks, strict=True)
        ]
        contents = self._files[a].content or b"", self._files[b].content or b""
        videos = self.snapshot.videos
        stretch = videos.stretch(contents, [self._seconds(a), self._seconds(b)])
        return {"sides": sides, "rate": RATE, "sound": videos.sound(contents), "stretch": stretch}

    def relation(self, *numbers: int) -> Relation | None:
        """How two pictures that have been shown lie on each other, as the verifier aligns them."""
        collection = self.snapshot.whole.one("image")
        contents = [self._files[number].content or b"" for number in numbers]
        can_align = (
            collection.takes_verifier
            and all(map(self._was_shown, numbers))
            and all(self._files[number].kind == "image" for number in numbers)
            and all(content in collection.catalog.paths for content in contents)
        )
        if not can_align or contents[0] == contents[1]:  # as a decoy's are
            return None
        first, second = map(collection.descriptors.of, contents)
        return relation_of(first, second, collection.metric.options) if first and second else None

    def detail(self, number: int, side: int) -> Json:
        """A larger picture for zooming, of up to `side` pixels."""
        return self._picture(number, min(side, _longest(self._facts(number))))

    def strips(self, a: int, b: int) -> list[list[Json | None]]:
        """Two filmstrips of the same moments. None is where a video is not playing."""
        tracks = self.tracks(a, b)
        columns = moments(tracks, count=_STRIP_LENGTH)
        return [self._strip(n, track, columns) for n, track in zip((a, b), tracks, strict=True)]

    def second(self, a: int, b: int, side: int, second: int) -> list[str]:
        """One side's frames for one second of the common clock."""
        number = (a, b)[side]
        track = self.tracks(a, b)[side]
        movement = self._movements.get(number)
        jpegs = self._streamer.second(self._path(number), track, second, movement=movement)
        return [inline(jpeg, "jpeg") for jpeg in jpegs]

    def _was_shown(self, number: int) -> bool:
        return number in self._problems and self._problems[number] is None

    def _by_content(self, pair: Cell) -> dict[bytes, int]:
        return {self._files[number].content or b"": number for number in self.numbers(pair)}

    def _about(self, number: int) -> Json:
        facts = self._facts(number)
        return {
            "name": self.name(number),
            "facts": str(facts),
            "longest": _longest(facts),
        }

    def _picture(self, number: int, side: int, time: float | None = None) -> Json:
        """A file's picture as "src", or else a "problem". Without a time, a video's middle."""
        if time is None and self._is_video(number):
            time = self._seconds(number) / 2
        images = self.images(number, side=side, times=None if time is None else [time])
        return {"src": source_of(images[0])} if images else {"problem": self.problem(number)}

    def _strip(self, number: int, track: Track, columns: Sequence[float]) -> list[Json | None]:
        playing = [at for at in columns if track.start <= at <= track.end]
        times = list(map(track.own_time, playing))
        movement = self._movements.get(number)
        jpegs = stills(self._path(number), times, side=_THUMBNAIL_SIDE, movement=movement)
        frames = {
            at: {"src": inline(jpeg, "jpeg"), "at": at, "found": track.found_at(at)}
            | {"time": clock(track.own_time(at))}
            for at, jpeg in zip(playing, jpegs, strict=True)
        }
        return [frames.get(at) for at in columns]

    def _tracks_for_thumbnails(self, a: int, b: int) -> list[Track]:
        first, second = self._rough_tracks(a, b)
        # Hashes place a trim only to the nearest sample.
        return [first, second] if first.start == second.start else self.tracks(a, b)

    def _fine_tracks(self, a: int, b: int) -> list[Track]:
        """Two videos on a common clock, lined up to the frame by their pixels."""
        if a in self._movements or b in self._movements:
            return 2 * [Track.unmarked(self._seconds(a))]
        tracks = self._rough_tracks(a, b)
        try:
            return in_step([self._path(a), self._path(b)], tracks)
        except UnreadableFile:  # the file's own pane will say why
            return tracks

    def _rough_tracks(self, a: int, b: int) -> list[Track]:
        """Two videos on a common clock, lined up by their hashes if they have any."""
        first, second = self._files[a], self._files[b]
        if all(map(self._has_frames, (first, second))):
            return self.snapshot.tracks((first.content or b"", second.content or b""))
        return [Track.unmarked(self._seconds(number)) for number in (a, b)]

    def _has_frames(self, file: File) -> bool:
        is_hashed = file.content in self._catalog.paths
        return is_hashed and file.kind == "video" and file.seconds is not None

    def _seconds(self, number: int) -> float:
        with suppress(UnreadableFile):
            return self._files[number].seconds or read_seconds(self._path(number))
        return 0

    def _facts(self, number: int) -> Facts:
        with suppress(UnreadableFile):
            if self._catalog.fetch:
                return read_facts(self._path(number))
        return self._catalog.facts(self._files[number])

    def _is_video(self, number: int) -> bool:
        return self._catalog.media_kind(self._files[number]) == "video"

    def _path(self, number: int) -> Path:
        return path_to_show(self._catalog, self._files[number])

    @property
    def _catalog(self) -> Catalog:
        return self.snapshot.catalog


def source_of(image: Image.Image) -> str:
    """An address that holds the image, for a page to show."""
    return inline(jpeg_of(image), "jpeg")


def _shared_times(pairs: Sequence[Sequence[Track]]) -> list[float]:
    """The time to show of one video, and of each that it is paired with, by their own clocks.

    It is the moment that most of them have. One that lacks it shows what it shares with the first.
    """
    # These are in seconds from the start of the first video.
    spans = [(other.start - first.start, other.end - first.start) for first, other in pairs]
    shared = [moments([first, other], count=1)[0] - first.start for first, other in pairs]
    best = max(shared, key=lambda moment: sum(start <= moment <= end for start, end in spans))

    first = pairs[0][0]
    times = [first.own_time(first.start + best)]
    for (first, other), (start, end), fallback in zip(pairs, spans, shared, strict=True):
        moment = best if start <= best <= end else fallback
        times.append(other.own_time(first.start + moment))
    return times


def _longest(facts: Facts) -> int:
    """The longer side of the largest picture that is sent of it."""
    if not facts.pixels:
        return 6 * _PICTURE_SIDE
    side = max(facts.width or 0, facts.height or 0)
    return min(side, int(side * (_MOST_PIXELS / facts.pixels) ** 0.5), _LONGEST_SIDE)
