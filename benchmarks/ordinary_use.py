"""Checks the guarantee where ordinary use strains it, through the public calls and a real store.

python -m benchmarks.ordinary_use [--seeds 200]
"""

import argparse
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from loky import get_reusable_executor

import calib
from benchmarks.guarantee import percent, show

TARGET = 0.95
ROUNDS = 3


class Outcome(NamedTuple):
    """The certified `th`, if any, with its true precisions for `pairs` and for `files`."""

    th: int | None
    pairs: float
    files: float
    labels: int

    @property
    def wrong(self) -> bool:
        return self.th is not None and min(self.pairs, self.files) < TARGET - 1e-12


def same(a: str, b: str) -> bool:
    return a.partition(".")[0] == b.partition(".")[0]


def flipped(value: int, bits: int, rng: np.random.Generator) -> int:
    return value ^ sum(1 << int(bit) for bit in rng.choice(64, bits, replace=False))


def near_pairs(
    rng: np.random.Generator, *, pairs: int = 3000, false: float = 0.08
) -> dict[str, int]:
    """Pairs up to 4 bits apart, with the same share of false ones at each distance."""
    hashes = {}
    for n in range(pairs):
        hashes[f"{n}.a"] = value = int.from_bytes(rng.bytes(8))
        stem = f"{n}x" if n < false * pairs else str(n)
        hashes[f"{stem}.b"] = flipped(value, 2 * (n % 3), rng)
    return hashes


def copies_and_bursts(
    rng: np.random.Generator, *, copies: int = 100, bursts: int = 100, close: int = 25
) -> dict[str, int]:
    """One picture saved many times, and bursts of two shots, of which `close` hash alike."""
    picture = int.from_bytes(rng.bytes(8))
    hashes = {f"meme.{n}": flipped(picture, int(rng.integers(2)), rng) for n in range(copies)}
    for n in range(bursts):
        hashes[f"{n}a.jpg"] = value = int.from_bytes(rng.bytes(8))
        apart = rng.integers(3) if n < close else rng.integers(6, 15)
        hashes[f"{n}b.jpg"] = flipped(value, int(apart), rng)
    return hashes


def calibrated(hashes: Mapping[str, int], folder: Path, seed: int) -> tuple[calib.Library, Outcome]:
    table = folder / "hashes.csv"
    table.write_text("path,hash\n" + "".join(f"{p},{value:016x}\n" for p, value in hashes.items()))
    lib = calib.from_hashes(table, store=folder / "store.sqlite")
    lib.label(oracle=same, budget=1000, precision=TARGET, seed=seed)
    th = lib.tune(precision=TARGET).th
    pairs = lib.pairs(th=th or 0)
    groups = unlabelled(table, folder).groups(th=th or 0)
    leaders = groups.groupby("group").path.transform("first")
    tied = list(map(same, groups.path[~groups.suggested], leaders[~groups.suggested]))
    true = list(map(same, pairs.a, pairs.b))
    return lib, Outcome(th, pairs=np.mean(true), files=np.mean(tied), labels=len(lib.labels()))


def unlabelled(table: Path, folder: Path) -> calib.Library:
    """The same library without labels, which would take the seen false pairs out of the groups."""
    return calib.from_hashes(table, store=folder / "unlabelled.sqlite")


def cleaning_up(seed: int, *, pairs: int = 3000, false: float = 0.08) -> list[Outcome]:
    """Labels; then each round deletes a file of every pair called different, and labels on."""
    hashes = near_pairs(np.random.default_rng(seed), pairs=pairs, false=false)
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(1 + ROUNDS):
            lib, outcome = calibrated(hashes, Path(scratch), seed)
            outcomes.append(outcome)
            for path in lib.labels().query("label == 'different'").b:
                hashes.pop(path, None)
    return outcomes


def big_group(seed: int, *, close: int = 25) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as scratch:
        hashes = copies_and_bursts(np.random.default_rng(seed), close=close)
        return [calibrated(hashes, Path(scratch), seed)[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    seeds = range(parser.parse_args().seeds)
    pool = get_reusable_executor()
    cases = {
        "Three clean-ups, 8% false": (cleaning_up, {}),
        "Three clean-ups, 6% false": (cleaning_up, {"false": 0.06}),
        "100 copies, 25 of 100 bursts close": (big_group, {}),
        "100 copies, 6 of 100 bursts close": (big_group, {"close": 6}),
        "100 copies, 2 of 100 bursts close": (big_group, {"close": 2}),
    }
    rows = []
    for name, (case, options) in cases.items():
        runs = [job.result() for job in [pool.submit(case, seed, **options) for seed in seeds]]
        rows.append(
            [
                name,
                f"{np.mean([run[-1].pairs for run in runs]):.3f}",
                f"{np.mean([run[-1].files for run in runs]):.3f}",
                percent(any(outcome.th is not None for outcome in run) for run in runs),
                percent(any(outcome.wrong for outcome in run) for run in runs),
            ]
        )
    show("Ordinary use", "Library|Pair precision|File precision|Certified|Wrong, ever", rows)


if __name__ == "__main__":
    main()
