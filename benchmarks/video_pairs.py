"""Times the comparison of 5,000 one-minute videos from stored fingerprints.

python -m benchmarks.video_pairs [uniform|skewed|takes...]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import calib
from calib.core.media.walk import Listing
from calib.core.metrics.videos import TEMPOS, FrameHashes, frame_layout, with_retimed
from calib.core.recipes.files import Fingerprint
from calib.store import updates
from calib.store.database import Database, Settings

VIDEOS, FRAMES, COPIES = 5000, 120, 500
# A scene's bits follow this many hidden traits. With few, frames are as alike as real ones.
TRAITS = {"uniform": 4000, "skewed": 6}
# So many clips from one fixed camera, all of whose frames look alike.
TAKES = 500


def made_up_reels(kind: str) -> list[FrameHashes]:
    """A cut every five seconds or so, and three bits that change per sample. Copies are trimmed."""
    rng, reels = np.random.default_rng(0), []
    mixing = rng.normal(size=(TRAITS[kind], 64))
    for _ in range(VIDEOS - COPIES):
        scene = (rng.random(FRAMES) < 0.1).cumsum()
        drift = np.logical_xor.accumulate(rng.random((FRAMES, 64)) < 3 / 64)
        drift ^= drift[np.searchsorted(scene, scene)]
        reel = np.zeros(FRAMES, frame_layout(64, motion=True))
        openings = rng.normal(size=(scene[-1] + 1, len(mixing))) @ mixing > 0
        reel["hash"] = np.packbits(openings[scene] ^ drift, axis=1)
        reel["motion"], reel["activity"] = rng.integers(0, 256, reel["motion"].shape), 100
        reels.append(reel)
    return reels + [reel[rng.integers(1, 20) :] for reel in reels[:COPIES]]


def takes() -> list[FrameHashes]:
    rng, reels = np.random.default_rng(0), made_up_reels("uniform")[:TAKES]
    for reel in reels:
        reel["hash"] = np.packbits(rng.random((FRAMES, 64)) < 3 / 64, axis=1)
    return reels


def with_tempos(reel: FrameHashes) -> FrameHashes:
    return with_retimed(reel, {tempo: reel[::tempo] for tempo in TEMPOS})


def stored(reels: list[FrameHashes], folder: Path) -> Path:
    database, files = Database(folder / "x.sqlite"), []
    for n, reel in enumerate(reels):
        print_ = Fingerprint("dense", n.to_bytes(32), with_tempos(reel).tobytes(), "video", 60)
        files.append((Listing(f"{n}.mp4", "video"), [print_]))
    settings = Settings(folder, folder, False, False, "phash")
    updates.begin_scan(database, settings, [file for file, _ in files], [])
    updates.save_outcomes(database, files)
    return database.path


def alike(counts: np.ndarray) -> str:
    return f"{counts[:17].sum() / counts.sum():.3%} of the pairs of frames lie within 16 bits"


def main() -> None:
    for kind in sys.argv[1:] or (*TRAITS, "takes"):
        with tempfile.TemporaryDirectory() as scratch:
            store = stored(takes() if kind == "takes" else made_up_reels(kind), Path(scratch))
            steps = {
                "pairs": lambda lib: f"{len(lib.pairs(th=10))} pairs",
                "label": lambda lib: lib.label(oracle=lambda a, b: True).message,
                "tune": lambda lib: f"th={lib.tune().th}",
                "histogram": lambda lib: alike(lib.histogram().counts),
            }
            for name, step in steps.items():
                start = time.perf_counter()
                result = step(calib.open(store))
                print(f"{kind}, {name}: {time.perf_counter() - start:.1f} s ({result})", flush=True)


if __name__ == "__main__":
    main()
