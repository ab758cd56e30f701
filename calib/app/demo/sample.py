"""Builds the sample library, whose duplicates are known by construction."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from PIL import Image

from calib.app.demo import look_alikes, originals
from calib.collection.ingest import SAMPLE_MARKER
from calib.core.media.synthetic.edits import EDITS
from calib.core.media.synthetic.encoding import write_video
from calib.core.media.synthetic.reposts import REPOSTS
from calib.core.paths import write_text
from calib.io.csv_files import to_csv
from calib.labelling.labels import Source
from calib.store.workspace import Workspace, output_folder

NAME = "calib-demo"
# Written last, and raised when the files change, so that a partial or older sample is built again.
_EDITION = "5"
# These photographs are the scenes of bursts, and so are not among the originals.
_BURST_SCENES = (
    *("brick-1", "camera-1", "camera-2", "camera-4", "grass-1"),
    *("gravel-1", "rocket-1", "rocket-2", "rocket-3", "rocket-4"),
)


@dataclass(frozen=True)
class Sample:
    """Where the sample library's files are."""

    folder: Path

    @property
    def video(self) -> Path:
        """One of its videos."""
        return self.folder / "videos" / "film-1.mp4"

    @property
    def truth(self) -> Path:
        """A `path,group` table of every file."""
        return self.folder / "truth.csv"

    @property
    def labelled_pairs(self) -> Path:
        """An `a,b,label` table such as people bring: as many different pairs as duplicates."""
        return self.folder / "labelled-pairs.csv"


def sample_library() -> Sample:
    """Give the sample library in `data/calib-demo`, and build it if it is not there.

    The result has its `folder`, one `video`, a `truth` table of all its duplicates, and a table of
    `labelled_pairs`.

    Examples
    --------
    >>> calib.sample_library().truth.name
    'truth.csv'
    """
    sample = Sample(Workspace.current().data / NAME)
    marker = sample.folder / SAMPLE_MARKER
    if marker.exists() and marker.read_text() == _EDITION:
        return sample
    _remove_older(sample)
    output_folder(sample.folder)
    rng = Random(0)
    groups = _write_pictures(sample, rng) | _write_videos(sample)
    truth = [(path, group, Source.CONSTRUCTION) for path, group in groups.items()]
    write_text(sample.truth, to_csv(["path", "group", "source"], truth))
    pairs = [(*pair, Source.CONSTRUCTION) for pair in _labelled_pairs(groups, rng)]
    write_text(sample.labelled_pairs, to_csv(["a", "b", "label", "source"], pairs))
    marker.write_text(_EDITION)
    return sample


def _remove_older(sample: Sample) -> None:
    """Remove the files of an older sample, which the new truth would not cover.

    Only those that its own truth lists are removed, since the user may have added others.
    """
    if not (sample.folder / SAMPLE_MARKER).exists() or not sample.truth.exists():
        return
    with sample.truth.open(newline="") as table:
        listed = {row.get("path") for row in csv.DictReader(table)}
    for file in list(sample.folder.glob("*/*")):
        if file.relative_to(sample.folder).as_posix() in listed:
            file.unlink()


def _write_pictures(sample: Sample, rng: Random) -> dict[str, str]:
    """Write the pictures, and return the group of each by its path."""
    groups = {}
    photographs = dict(originals.photographs())
    scenes = [photographs.pop(name) for name in _BURST_SCENES]
    files = chain(
        _photographs(photographs, rng), _drawings(rng), _bursts_and_pages(scenes, Random(1))
    )
    for file in files:
        (sample.folder / file.path).parent.mkdir(exist_ok=True)
        file.image.save(sample.folder / file.path, **file.options)
        groups[file.path] = file.group
    return groups


def _write_videos(sample: Sample) -> dict[str, str]:
    """Write the videos, and return the group of each by its path."""
    groups = {}
    sample.video.parent.mkdir(exist_ok=True)
    for name, group, clip in originals.clips(Random(0)):
        path = f"videos/{name}.mp4"
        write_video(sample.folder / path, clip, rate=originals.RATE)
        groups[path] = group
    return groups


def _labelled_pairs(groups: Mapping[str, str], rng: Random) -> list[tuple[str, str, str]]:
    """100 copies with their originals, and 100 pairs of different originals."""
    copies = [path for path in groups if path.startswith(("copies/", "reposts/"))][:100]
    firsts = [path for path in groups if path.startswith("originals/")]
    different = rng.sample(list(combinations(firsts, 2)), 100)
    same = [(f"originals/{groups[path]}.jpg", path, "same") for path in copies]
    return same + [(a, b, "different") for a, b in different]


class _File(NamedTuple):
    path: str
    group: str
    image: Image.Image
    options: Mapping[str, Any] = {"quality": 88}


def _bursts_and_pages(scenes: Sequence[Image.Image], rng: Random) -> Iterator[_File]:
    """Bursts and receipts. One in five also has a copy as a chat application would send it."""
    files = []
    for number, scene in enumerate(scenes):
        for shot, (image, exif) in enumerate(look_alikes.burst(rng, number, scene), start=1):
            name = f"burst-{number:02}-{shot}"
            files.append(
                _File(f"bursts/{name}.jpg", name, image, options={"quality": 95, "exif": exif})
            )
    for number in range(40):
        name = f"receipt-{number:02}"
        page = look_alikes.receipt(rng, shop=number % 5)
        files.append(_File(f"scans/{name}.jpg", name, page, options={"quality": 92}))
    yield from files
    for file in rng.sample(files, len(files) // 5):
        smaller = EDITS["resize"](file.image, 0.1)
        yield _File(f"sent/{file.group}.jpg", file.group, smaller, options={"quality": 70})


def _photographs(photographs: Mapping[str, Image.Image], rng: Random) -> Iterator[_File]:
    """Each photograph, with up to two slightly edited copies and up to two reposts."""
    for name, image in photographs.items():
        yield _File(f"originals/{name}.jpg", name, image)
        yield from _copies(name, image, rng)
        for edit in rng.sample(sorted(REPOSTS), rng.choice((0, 1, 1, 2, 2))):
            yield _File(f"reposts/{name}-{edit}.jpg", name, REPOSTS[edit](image, rng.random()))


def _drawings(rng: Random) -> Iterator[_File]:
    """Each drawing, with up to two slightly edited copies. Some collages have a look-alike too."""
    made = {f"landscape-{n:03}": originals.landscape(rng) for n in range(10)}
    made |= {f"collage-{n:03}": originals.collage(rng) for n in range(16)}
    for name, image in made.items():
        yield _File(f"originals/{name}.jpg", name, image)
        yield from _copies(name, image, rng)
        if name.startswith("collage") and rng.random() < 0.5:
            other = f"{name}-look-alike"
            yield _File(f"look-alikes/{other}.jpg", other, originals.look_alike(image, rng))


def _copies(name: str, image: Image.Image, rng: Random) -> Iterator[_File]:
    for edit in rng.sample(sorted(EDITS), rng.choice((0, 1, 1, 2, 2))):
        yield _File(f"copies/{name}-{edit}.jpg", name, EDITS[edit](image, rng.random()))
