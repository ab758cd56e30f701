"""Times imported embeddings beside faiss, and the recipe `embed`. Linux only.

python -m benchmarks.embeddings PHOTOS [SIZE]
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.commands import apart, run
from benchmarks.timing import race, show
from calib.core.metrics.distances import packed
from calib.core.metrics.pictures import ImageMetric
from calib.search.image.brute_force import BruteForceIndex

DIMENSIONS = 512
# In thousandths of cosine distance.
RADIUS = 100
# So many embeddings are searched beside faiss, and so many pictures are embedded.
RACED = 40_000
PICTURES = 300


def made_up(size: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Vectors that gather around topics, and their groups. A fifth are copies."""
    rng = np.random.default_rng(0)
    groups = np.arange(size)
    originals = size - size // 5
    vectors = rng.standard_normal((size, DIMENSIONS), np.float32)
    vectors += 0.7 * rng.standard_normal((500, DIMENSIONS), np.float32)[groups % 500]
    groups[originals:] = rng.integers(originals, size=size - originals)
    strength = rng.uniform(0, 0.5, (size - originals, 1))
    vectors[originals:] = vectors[groups[originals:]] + strength * vectors[originals:]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), groups


def write_tables(folder: Path, size: int) -> None:
    """Writes the embeddings as PostgreSQL prints a vector, and their truth."""
    vectors, groups = made_up(size)
    cell = '"[' + ",".join(["%.9g"] * DIMENSIONS) + ']"'
    with (folder / "embeddings.csv").open("w") as table:
        table.write("path,embedding\n")
        for number, vector in enumerate(vectors):
            table.write(f"{number}.jpg,{cell % tuple(vector.tolist())}\n")
    rows = (f"{n}.jpg,{group}\n" for n, group in enumerate(groups))
    (folder / "truth.csv").write_text("path,group\n" + "".join(rows))


def job(size: int) -> None:
    """Times each command from the import to the result."""
    with tempfile.TemporaryDirectory() as folder:
        apart(write_tables, Path(folder), size)
        print(f"{size:,} embeddings, in {Path(folder, 'embeddings.csv').stat().st_size:,} bytes")
        for command in (
            "import embeddings.csv --from embeddings",
            "label --truth truth.csv",
            "tune",
        ):
            seconds, megabytes, _ = run(command, Path(folder))
            print(f"| `{command.split()[0]}` | {seconds:.0f} s | {megabytes:,.0f} MB |", flush=True)


def search() -> None:
    """Races faiss on a part of the library, since both take time in the square of the size."""
    import faiss

    vectors, _ = made_up(RACED)
    index = BruteForceIndex(list(map(packed, vectors)), ImageMetric.of(0))
    flat = faiss.IndexFlatIP(DIMENSIONS)
    flat.add(vectors)
    pairs = {}

    def by_calib() -> None:
        pairs["calib"] = sum(map(len, index.between_sets(RADIUS)))

    def by_faiss() -> None:
        _, _, neighbours = flat.range_search(vectors, 1 - RADIUS / 1000)
        pairs["faiss"] = (neighbours.size - RACED) / 2  # each finds itself, and each pair twice

    took = race({"calib": by_calib, "faiss": by_faiss}, laps=1)
    assert abs(pairs["calib"] - pairs["faiss"]) <= 5  # its rounding differs at the edge
    show(f"All pairs of {RACED:,} embeddings", took["calib"], "faiss, flat", took["faiss"])


def embedding(photos: Path) -> None:
    """Times the recipe `embed`, less the time of a scan of two pictures, which is its start."""

    def scan_seconds(count: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            media = Path(folder, "media")
            media.mkdir()
            for file in sorted(photos.glob("*.jpg"))[:count]:
                shutil.copy(file, media)
            return run("scan media --recipe embed", Path(folder)).seconds

    start = scan_seconds(2)
    print(f"| Embed {PICTURES} pictures | {scan_seconds(PICTURES + 2) - start:.2f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("size", type=int, nargs="?", default=200_000)
    options = parser.parse_args()
    job(options.size)
    search()
    embedding(options.photos)


if __name__ == "__main__":
    main()
