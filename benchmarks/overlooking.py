"""Which mistakes of a labeller the guarantee survives, through the real sheets.

python -m benchmarks.overlooking DATA [--seeds 60]

DATA holds `photos`, `bursts` and `cifair10`, each with `media/` and `truth.csv`.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
from loky import get_reusable_executor
from PIL import Image

import calib
from benchmarks.effort import KnownThumbnails, Labeller, sit
from benchmarks.guarantee import percent, show
from benchmarks.simulation import Known
from benchmarks.truths import read_groups
from calib.collection.snapshot import Snapshot
from calib.core.media.synthetic.edits import EDITS
from calib.store.catalog import read_catalog
from calib.store.database import Database

Pictures = tuple[Image.Image, Image.Image]

BUDGET = 400
LABELLERS = {
    "Makes no mistake": Labeller(sheets=True),
    **{
        f"Overlooks {share:.0%} on sheets": Labeller(sheets=True, overlooks=share)
        for share in (0.1, 0.3, 0.5)
    },
    **{
        f"Overlooks {share:.0%} on sheets, but no decoy": Labeller(
            sheets=True, overlooks=share, finds_decoys=True
        )
        for share in (0.3, 0.5)
    },
    **{
        f"Overlooks {share:.0%}, singly too": Labeller(
            sheets=True, overlooks=share, overlooks_singly=share
        )
        for share in (0.05, 0.3)
    },
}


def library_of(copies: Sequence[Pictures], look_alikes: Sequence[Pictures], folder: Path) -> Known:
    """Writes a library where each pair has one hash, so no threshold leaves out the look-alikes.

    The files tell nothing either: they have no capture time, and differ in size and quality.
    """
    rng = Random(0)
    rows = []
    groups = {}
    for number, (first, second) in enumerate([*copies, *look_alikes]):
        second = second.resize((second.width * 9 // 10, second.height * 9 // 10))
        first.convert("RGB").save(folder / f"{number}a.jpg", quality=85)
        second.convert("RGB").save(folder / f"{number}b.jpg", quality=75)
        groups[f"{number}a.jpg"] = 2 * number
        groups[f"{number}b.jpg"] = 2 * number if number < len(copies) else 2 * number + 1
        value = rng.randbytes(8).hex()
        rows += [(f"{number}a.jpg", value), (f"{number}b.jpg", value)]
    table = folder / "hashes.csv"
    store = folder / "store.sqlite"
    pd.DataFrame(rows, columns=["path", "hash"]).to_csv(table, index=False)
    calib.from_hashes(table, store=store)
    collection = Snapshot(read_catalog(Database(store))).one("image")
    catalog = collection.catalog
    return Known.of(collection, np.array([groups[catalog.name(item)] for item in catalog.items]))


def edited_copies(originals: Sequence[Image.Image], rng: Random) -> list[Pictures]:
    edits = list(EDITS.values())
    return [(original, rng.choice(edits)(original, rng.random())) for original in originals]


def _repeated_shots(folder: Path) -> Iterator[Pictures]:
    """The first two of each series."""
    series = defaultdict(list)
    for row in pd.read_csv(folder / "truth.csv").itertuples():
        series[row.series].append(folder / row.path)
    for first, second, *_ in (paths for paths in series.values() if len(paths) > 1):
        yield Image.open(first), Image.open(second)


def _photos_with_bursts(data: Path, folder: Path) -> Known:
    """465 photographs with a copy each, and 35 real repeated shots: a precision of 0.93."""
    rng = Random(0)
    names = [name for name in read_groups(data / "photos") if "/" not in name]
    originals = [Image.open(data / "photos/media" / name) for name in rng.sample(names, 465)]
    copies = edited_copies([original.convert("RGB") for original in originals], rng)
    return library_of(copies, rng.sample(list(_repeated_shots(data / "bursts")), 35), folder)


def wrong_share(library: KnownThumbnails, who: Labeller, seeds: range) -> str:
    return percent(sit(library, who, seed, [BUDGET]).wrong for seed in seeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=60)
    given = parser.parse_args()
    pool = get_reusable_executor()
    with tempfile.TemporaryDirectory() as scratch:
        bursts = KnownThumbnails.measured(_photos_with_bursts(given.data, Path(scratch)))
    cifair = KnownThumbnails.scan(given.data / "cifair10")
    libraries = {"Photos and bursts": bursts, "cifair10": cifair}
    jobs = {
        label: [
            pool.submit(wrong_share, library, who, range(given.seeds))
            for library in libraries.values()
        ]
        for label, who in LABELLERS.items()
    }
    for name, library in libraries.items():
        print(f"{name}: {library.describe_suspects()}")
    rows = ([label, *(job.result() for job in row)] for label, row in jobs.items())
    show("Wrong certificates", "|".join(["Labeller", *libraries]), rows)


if __name__ == "__main__":
    main()
