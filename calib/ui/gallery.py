"""What the views show of the library's files. A browser names a file by its number alone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from threading import Lock
from typing import Any

from calib.calibration.tuning.examples import Example
from calib.collection.showable import path_to_show
from calib.collection.snapshot import Snapshot
from calib.core.media.facts import Facts, read_facts, read_seconds
from calib.core.media.previews import inline, preview, stills
from calib.core.media.synthetic.movement import Movement
from calib.errors import UnreadableFile
from calib.labelling.sheets import Cell, Decoy
from calib.search.video.alignment import Track, moments
from calib.store.catalog import Catalog
from calib.store.file_table import File
from calib.text.wording import clock, printable
from calib.ui.frame_streamer import RATE, FrameStreamer, in_step

Json = dict[str, Any]

# A 12-megapixel JPEG decodes to 1,000 pixels at a quarter of its size, which is twice as quick.
_THUMBNAIL, _ON_SHEET, _PICTURE = 320, 500, 1000
# Zooming fetches up to this many pixels, and no side longer than a JPEG can have.
_MOST_PIXELS, _LONGEST = 64_000_000, 65_000
_STRIP_LENGTH = 5
_MADE_UP = "A check: the same file, shown with one part moved"


class Gallery:
    """Each of `loads` is safe in any thread. A number never comes to mean another file."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._files: list[File] = []
        self._numbers: dict[tuple[Path, File, Movement | None], int] = {}
        self._movements: dict[int, Movement] = {}  # for the made-up sides of decoys
        self._problems: dict[int, str | None] = {}  # how each file's last load went
        self._tracks = lru_cache(maxsize=32)(self._fine_tracks)
        self._streamer, self._numbering = FrameStreamer(), Lock()

    def follow(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @property
    def loads(self) -> list[Callable[..., object]]:
        return [self.thumbnails, self.on_sheet, self.pair, self.detail, self.strips, self.second]

    def number(self, path: str, movement: Movement | None = None) -> int:
        """With a `movement`, the number is that of the picture as it looks after it."""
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
        numbers = self._by_content(pair)
        for number in numbers.values():
            if self._problems.get(number, "") is not None:
                self.thumbnail(number)
        return {c: problem for c, n in numbers.items() if (problem := self._problems[n])}

    def not_shown(self, pair: Cell) -> set[bytes]:
        """Those that failed to load, or are still loading."""
        numbers = self._by_content(pair).items()
        return {content for content, n in numbers if self._problems.get(n, "") is not None}

    def card(self, example: Example) -> Json:
        names = [printable(self._catalog.name(content)) for content in example.pair]
        about = {"evidence": example.evidence, "label": example.label}
        return {"files": self.numbers(example.pair), "names": names} | about

    def thumbnail(self, number: int) -> Json:
        return self._picture(number, _THUMBNAIL)

    def on_sheet(self, number: int) -> Json:
        return {"name": self.name(number)} | self._picture(number, _ON_SHEET)

    def thumbnails(self, first: int, *others: int) -> list[Json]:
        """Of videos, the moment that most of them share. One that lacks it shows what it shares."""
        if not others or not all(map(self._is_video, (first, *others))):
            return list(map(self.thumbnail, (first, *others)))
        pairs = [self._rough_tracks(first, other) for other in others]
        # Hashes place a trim only to the nearest sample.
        pairs = [
            [a, b] if a.start == b.start else self._tracks(first, other)
            for other, (a, b) in zip(others, pairs, strict=True)
        ]
        # On the first video's own clock.
        spans = [(b.start - a.start, b.end - a.start) for a, b in pairs]
        shared = [moments([a, b], count=1)[0] - a.start for a, b in pairs]
        moment = max(shared, key=lambda time: sum(start <= time <= end for start, end in spans))
        times = [pairs[0][0].own_time(pairs[0][0].start + moment)] + [
            b.own_time(a.start + (moment if start <= moment <= end else own))
            for (a, b), (start, end), own in zip(pairs, spans, shared, strict=True)
        ]
        return list(map(self._picture, (first, *others), repeat(_THUMBNAIL), times))

    def pair(self, a: int, b: int) -> Json:
        """All that a comparison opens with. Times are on the two videos' common clock."""
        if not (self._is_video(a) and self._is_video(b)):
            sides = [self._about(number) | self._picture(number, _PICTURE) for number in (a, b)]
            return {"sides": sides, "side": _PICTURE}
        tracks = self._tracks(a, b)
        first = max(track.start for track in tracks)
        sides = [
            self._about(number)
            | self._picture(number, _THUMBNAIL, track.own_time(first))
            | {"plays": [track.start, track.end], "found": track.found_spans().tolist()}
            | {"tempo": track.tempo}
            for number, track in zip((a, b), tracks, strict=True)
        ]
        one, other = (self._files[number].content or b"" for number in (a, b))
        return {"sides": sides, "rate": RATE, "sound": self.snapshot.videos.sound((one, other))}

    def detail(self, number: int, side: int) -> Json:
        return self._picture(number, min(side, _longest(self._facts(number))))

    def strips(self, a: int, b: int) -> list[list[Json | None]]:
        """Two filmstrips of the same moments. None is where a video is not playing."""
        tracks = self._tracks(a, b)
        columns = moments(tracks, count=_STRIP_LENGTH)
        return [self._strip(n, track, columns) for n, track in zip((a, b), tracks, strict=True)]

    def second(self, a: int, b: int, side: int, second: int) -> list[str]:
        """One side's frames for one second of the common clock."""
        path, track = self._path((a, b)[side]), self._tracks(a, b)[side]
        return [inline(jpeg, "jpeg") for jpeg in self._streamer.second(path, track, second)]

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
        """Without a time, a video shows its middle."""
        if time is None and self._is_video(number):
            time = self._seconds(number) / 2
        try:
            path = self._path(number)
            if time is None:
                jpeg = preview(path, side=side, movement=self._movements.get(number))
            else:
                [jpeg] = stills(path, [time], side=side)
        except UnreadableFile as error:
            self._problems[number] = printable(f"This file cannot be shown: {error.reason}.")
            return {"problem": self._problems[number]}
        self._problems[number] = None
        return {"src": inline(jpeg, "jpeg")}

    def _strip(self, number: int, track: Track, columns: Sequence[float]) -> list[Json | None]:
        playing = [at for at in columns if track.start <= at <= track.end]
        jpegs = stills(self._path(number), map(track.own_time, playing), side=_THUMBNAIL)
        frames = {
            at: {"src": inline(jpeg, "jpeg"), "at": at, "found": track.found_at(at)}
            | {"time": clock(track.own_time(at))}
            for at, jpeg in zip(playing, jpegs, strict=True)
        }
        return [frames.get(at) for at in columns]

    def _fine_tracks(self, a: int, b: int) -> list[Track]:
        tracks = self._rough_tracks(a, b)
        try:
            return in_step([self._path(a), self._path(b)], tracks)
        except UnreadableFile:  # the file's own pane will say why
            return tracks

    def _rough_tracks(self, a: int, b: int) -> list[Track]:
        first, second = self._files[a], self._files[b]
        here = first.content in self._catalog.paths and second.content in self._catalog.paths
        if here and all(f.kind == "video" and f.seconds is not None for f in (first, second)):
            return self.snapshot.tracks((first.content or b"", second.content or b""))
        return [Track.unmarked(self._seconds(number)) for number in (a, b)]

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


def _longest(facts: Facts) -> int:
    """The longer side of the largest picture that is sent of it."""
    if not facts.pixels:
        return 6 * _PICTURE
    side = max(facts.width or 0, facts.height or 0)
    return min(side, int(side * (_MOST_PIXELS / facts.pixels) ** 0.5), _LONGEST)
