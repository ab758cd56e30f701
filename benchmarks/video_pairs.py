"""Times the comparison of stored fingerprints, with and without skipping hopeless pairs.

python -m benchmarks.video_pairs
"""

import time
from itertools import combinations

import numpy as np

from calib.fingerprints.reels import Reel, reel_type
from calib.pairs.compare import in_threads
from calib.pairs.directions import Direction
from calib.pairs.similarity import Reels

VIDEOS, FRAMES = 1000, 120


def made_up_reel(rng: np.random.Generator) -> Reel:
    """One minute, with a cut every five seconds or so, and three bits that change per sample."""
    rate = np.where(rng.random((FRAMES, 1)) < 0.1, 0.5, 3 / 64)
    rate[0] = 0.5
    reel = np.zeros(FRAMES, reel_type(64, motion=True))
    reel["hash"] = np.packbits(np.logical_xor.accumulate(rng.random((FRAMES, 64)) < rate), axis=1)
    reel["motion"], reel["activity"] = rng.integers(0, 256, reel["motion"].shape), 100
    return reel


def main() -> None:
    rng = np.random.default_rng(0)
    reels = Reels([made_up_reel(rng) for _ in range(VIDEOS)], [0] * VIDEOS, bits=64)
    next(reels.matching([0], 0, Direction.LARGER))  # compiles

    blocks = np.array_split(np.array(list(combinations(range(VIDEOS), 2))), 100)
    start = time.perf_counter()
    list(in_threads(lambda pairs: reels.compare(pairs, [10], Direction.LARGER), blocks))
    every = time.perf_counter() - start
    print(f"Every pair of {VIDEOS:,} one-minute videos: {every:.1f} s")
    for th, cutoff in ((10, 0.6), (16, 0.2)):
        start = time.perf_counter()
        list(reels.matching([th], cutoff, Direction.LARGER))
        took = time.perf_counter() - start
        print(f"Skipping, at th={th}, cutoff={cutoff}: {took:.1f} s, {every / took:.1f}× as fast")


if __name__ == "__main__":
    main()
