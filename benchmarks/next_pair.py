"""Times the choice of the next pair on a library of 100,000 hashes.

python -m benchmarks.next_pair
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import calib

PICTURES = 80_000
COPIES = 20_000


def write_hashes(table: Path) -> None:
    """Writes random hashes, a quarter with a copy up to 14 bits away. Names give the group."""
    rng = np.random.default_rng(0)
    originals = rng.integers(0, 2**64, PICTURES, np.uint64).tolist()
    lines = ["path,hash", *(f"{n}-original,{value:016x}" for n, value in enumerate(originals))]
    for n in range(COPIES):
        flips = sum(1 << int(bit) for bit in rng.choice(64, rng.integers(15), replace=False))
        lines.append(f"{n}-copy,{originals[n] ^ flips:016x}")
    table.write_text("\n".join(lines))


def main() -> None:
    asked_at = []

    def same(a: str, b: str) -> bool:
        asked_at.append(time.perf_counter())
        return a.split("-")[0] == b.split("-")[0]

    with tempfile.TemporaryDirectory() as scratch:
        write_hashes(Path(scratch, "hashes.csv"))
        lib = calib.from_hashes(Path(scratch, "hashes.csv"), store=Path(scratch, "store.sqlite"))
        start = time.perf_counter()
        lib.label(oracle=same, budget=400, keep_going=True)
        print(lib.tune().summary)
    gaps = 1000 * np.diff(asked_at)
    print(f"First question, after comparing all pairs: {asked_at[0] - start:.1f} s")
    print(
        f"Answer to next question, commit included, over {gaps.size} answers: median "
        f"{np.median(gaps):.1f} ms, slowest {gaps.max():.1f} ms, "
        f"{np.median(gaps) / (1000 * (asked_at[0] - start)):.5f} of the first"
    )


if __name__ == "__main__":
    main()
