"""Times imported embeddings beside faiss, and `embed` beside an earlier commit. Linux only.

python -m benchmarks.embeddings COMMIT PHOTOS [SIZE]
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.commands import CHECKOUT, apart, exported, run
from benchmarks.timing import race, show
from calib.core.metrics.distances import packed
from calib.core.metrics.pictures import ImageMetric
from calib.search.image.brute_force import BruteForceIndex

DIMENSIONS, RADIUS, RACED, PICTURES = 512, 100, 40_000, 300


def made_up(size: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Vectors that gather around topics, and their groups. A fifth are copies."""
    rng, groups, originals = np.random.default_rng(0), np.arange(size), size - size // 5
    vectors = rng.standard_normal((size, DIMENSIONS), np.float32)
    vectors += 0.7 * rng.standard_normal((500, DIMENSIONS), np.float32)[groups % 500]
    groups[originals:] = rng.integers(originals, size=size - originals)
    strength = rng.uniform(0, 0.5, (size - originals, 1))
    vectors[originals:] = vectors[groups[originals:]] + strength * vectors[originals:]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), groups


def write_tables(folder: Path, size: int) -> None:
    """As PostgreSQL prints a vector."""
    vectors, groups = made_up(size)
    cell = '"[' + ",".join(["%.9g"] * DIMENSIONS) + ']"'
    with (folder / "embeddings.csv").open("w") as table:
        table.write("path,embedding\n")
        table.writelines(f"{n}.jpg,{cell % tuple(own.tolist())}\n" for n, own in enumerate(vectors))
    rows = (f"{n}.jpg,{group}\n" for n, group in enumerate(groups))
    (folder / "truth.csv").write_text("path,group\n" + "".join(rows))


def job(size: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        apart(write_tables, Path(folder), size)
        print(f"{size:,} embeddings, in {Path(folder, 'embeddings.csv').stat().st_size:,} bytes")
        for command in (
            "import embeddings.csv --from embeddings",
            "label --truth truth.csv",
            "tune",
        ):
            seconds, megabytes = run(command, Path(folder))
            print(f"| `{command.split()[0]}` | {seconds:.0f} s | {megabytes:,.0f} MB |", flush=True)


def search() -> None:
    """Both take time in the square of the size, so a part of the library gives the ratio."""
    import faiss

    vectors, found = made_up(RACED)[0], {}
    index = BruteForceIndex(list(map(packed, vectors)), ImageMetric.of(0))
    (flat := faiss.IndexFlatIP(DIMENSIONS)).add(vectors)
    took = race(
        {
            "own": lambda: found.update(own=sum(map(len, index.between_sets(RADIUS)))),
            "faiss": lambda: found.update(
                faiss=flat.range_search(vectors, 1 - RADIUS / 1000)[2].size
            ),
        },
        laps=1,
    )
    assert abs(found["own"] - (found["faiss"] - RACED) / 2) <= 5  # its rounding differs at the edge
    show(f"All pairs of {RACED:,} embeddings", took["own"], "faiss, flat", took["faiss"])


def embedding(earlier: Path, photos: Path) -> None:
    """A scan of two pictures gives the time that starting takes, which is taken off."""

    def scan(count: int, code: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (media := Path(folder, "media")).mkdir()
            for file in sorted(photos.glob("*.jpg"))[:count]:
                shutil.copy(file, media)
            run("scan media --recipe embed", Path(folder), code)

    codes, counts = (CHECKOUT, earlier), (2, PICTURES + 2)
    took = race({f"{n}{code}": partial(scan, n, code) for code in codes for n in counts}, laps=1)
    own, theirs = (took[f"{counts[1]}{code}"] - took[f"{counts[0]}{code}"] for code in codes)
    show(f"Embed {PICTURES} pictures", own, "The earlier commit", theirs)


if __name__ == "__main__":
    job(int(sys.argv[3]) if sys.argv[3:] else 200_000)
    search()
    with tempfile.TemporaryDirectory() as scratch:
        embedding(exported(sys.argv[1], Path(scratch)), Path(sys.argv[2]))
