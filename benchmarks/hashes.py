"""Made-up libraries of 64-bit hashes, with their truth."""

import random
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

KINDS = ("uniform", "clustered")
_TOPICS = 200


def made_up(size: int, kind: str) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """Hashes and their groups. A fifth are copies, up to 12 bits from their originals.

    Clustered hashes have biased bits, and gather around topics of very unequal size. Some of
    their originals have hundreds of copies, and a twentieth of the library shares one hash.
    """
    rng = np.random.default_rng(0)
    groups = np.arange(size)
    copies = np.arange(size - size // 5, size)
    hashes = rng.integers(0, 2**64, size, np.uint64)
    groups[copies] = rng.integers(copies[0], size=copies.size)
    flips = rng.integers(13, size=copies.size)
    if kind == "clustered":
        weights = 1 / np.arange(1, _TOPICS + 1)
        topic = rng.choice(_TOPICS, size, p=weights / weights.sum())
        for _ in range(64):
            lean = rng.normal(0, 0.3) + rng.normal(0, 0.55, _TOPICS)
            hashes = hashes << np.uint64(1) | (rng.normal(lean[topic]) > 0)
        groups[copies] = copies[0] * rng.random(copies.size) ** 2
        groups[copies[: size // 20]] = copies[0] - 1
        flips[: size // 20] = 0
    hashes[copies] = hashes[groups[copies]]
    for flip in range(12):
        bits = rng.integers(64, size=copies.size).astype(np.uint64)
        hashes[copies] ^= (flips > flip).astype(np.uint64) << bits
    return hashes, groups


def write_tables(folder: Path, size: int, kind: str) -> tuple[Path, Path]:
    """Writes a `path,hash` table, and a `path,group` table whose rows are in another order."""
    hashes, groups = made_up(size, kind)
    paths = [f"album-{n // 1000:04}/IMG_{n:07}.jpg" for n in range(size)]
    hash_rows = [
        f"{path},{value:016x}\n" for path, value in zip(paths, hashes.tolist(), strict=True)
    ]
    truth_rows = [f"{path},{group}\n" for path, group in zip(paths, groups.tolist(), strict=True)]
    random.Random(0).shuffle(truth_rows)
    hash_table, truth_table = folder / "hashes.csv", folder / "truth.csv"
    hash_table.write_text("path,hash\n" + "".join(hash_rows))
    truth_table.write_text("path,group\n" + "".join(truth_rows))
    return hash_table, truth_table
