"""Builds the sample library, whose duplicates are known by construction."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from PIL import Image

from calib.calibration.labels import Source
from calib.demo import pictures
from calib.errors import BadInput
from calib.ingest import SAMPLE_MARKER
from calib.media.edits import EDITS
from calib.media.walk import OUTPUT_MARKER
from calib.storage.csv_files import to_csv
from calib.storage.workspace import Workspace, mark_as_output, write_text

NAME = "calib-demo"


@dataclass(frozen=True)
class Sample:
    folder: Path

    @property
    def truth(self) -> Path:
        """A `path,group` table of every file."""
        return self.folder / "truth.csv"

    @property
    def labelled_pairs(self) -> Path:
        """An `a,b,label` table such as people bring: as many different pairs as duplicates."""
        return self.folder / "labelled-pairs.csv"


def sample_library() -> Sample:
    """The sample library in `data/calib-demo`, which is built on first use."""
    sample = Sample(Workspace.current().data / NAME)
    if (sample.folder / SAMPLE_MARKER).exists():
        return sample
    if any(sample.folder.glob("*")) and not (sample.folder / OUTPUT_MARKER).exists():
        raise BadInput(f"{sample.folder} holds files that are not calib's. Work in another folder.")
    mark_as_output(sample.folder)

    rng, groups = Random(0), {}
    for path, group, image in _files(rng):
        (sample.folder / path).parent.mkdir(exist_ok=True)
        image.save(sample.folder / path, quality=88)
        groups[path] = group
    source = Source.CONSTRUCTION
    truth = [(path, group, source) for path, group in groups.items()]
    write_text(sample.truth, to_csv(["path", "group", "source"], truth))

    copies = [path for path in groups if path.startswith("copies/")][:100]
    originals = rng.sample([path for path in groups if path.startswith("originals/")], 200)
    pairs = [(f"originals/{groups[path]}.jpg", path, "same", source) for path in copies]
    pairs += [
        (a, b, "different", source) for a, b in zip(originals[:100], originals[100:], strict=True)
    ]
    write_text(sample.labelled_pairs, to_csv(["a", "b", "label", "source"], pairs))
    (sample.folder / SAMPLE_MARKER).touch()
    return sample


def _files(rng: Random) -> Iterator[tuple[str, str, Image.Image]]:
    originals = dict(pictures.photographs())
    originals |= {f"landscape-{n:03}": pictures.landscape(rng) for n in range(90)}
    originals |= {f"collage-{n:03}": pictures.collage(rng) for n in range(150)}
    for name, image in originals.items():
        yield f"originals/{name}.jpg", name, image
        for edit in rng.sample(sorted(EDITS), rng.choice((0, 0, 1, 2))):
            yield f"copies/{name}-{edit}.jpg", name, EDITS[edit](image, rng.random())
        if name.startswith("collage") and rng.random() < 0.25:
            other = f"{name}-look-alike"
            yield f"look-alikes/{other}.jpg", other, pictures.look_alike(image, rng)
