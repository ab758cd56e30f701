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

VIDEOS = 5000
FRAMES = 120
COPIES = 500
# A scene's bits follow this many hidden traits. With few, frames are as alike as real ones.
TRAITS = {"uniform": 4000, "skewed": 6}
# So many clips from one fixed camera, all of whose frames look alike.
TAKES = 500


def made_up_videos(kind: str) -> list[FrameHashes]:
    """Makes up videos with a cut about every five seconds, and trimmed copies of some.

    About three bits change from each sample to the next.
    """
    rng = np.random.default_rng(0)
    videos = []
    mixing = rng.normal(size=(TRAITS[kind], 64))
    for _ in range(VIDEOS - COPIES):
        scene = (rng.random(FRAMES) < 0.1).cumsum()
        drift = np.logical_xor.accumulate(rng.random((FRAMES, 64)) < 3 / 64)
        drift ^= drift[np.searchsorted(scene, scene)]
        frames = np.zeros(FRAMES, frame_layout(64, motion=True))
        openings = rng.normal(size=(scene[-1] + 1, len(mixing))) @ mixing > 0
        frames["hash"] = np.packbits(openings[scene] ^ drift, axis=1)
        frames["motion"] = rng.integers(0, 256, frames["motion"].shape)
        frames["activity"] = 100
        videos.append(frames)
    return videos + [frames[rng.integers(1, 20) :] for frames in videos[:COPIES]]


def takes() -> list[FrameHashes]:
    rng = np.random.default_rng(0)
    videos = made_up_videos("uniform")[:TAKES]
    for frames in videos:
        frames["hash"] = np.packbits(rng.random((FRAMES, 64)) < 3 / 64, axis=1)
    return videos


def with_tempos(frames: FrameHashes) -> FrameHashes:
    return with_retimed(frames, {tempo: frames[::tempo] for tempo in TEMPOS})


def stored(videos: list[FrameHashes], folder: Path) -> Path:
    database = Database(folder / "x.sqlite")
    files = []
    for n, frames in enumerate(videos):
        fingerprint = Fingerprint(
            "dense", n.to_bytes(32), with_tempos(frames).tobytes(), kind="video", seconds=60
        )
        files.append((Listing(f"{n}.mp4", "video"), [fingerprint]))
    settings = Settings(origin=folder, root=folder, imported=False, sample=False, recipe="phash")
    updates.begin_scan(database, settings, [file for file, _ in files], drives=[])
    updates.save_outcomes(database, files)
    return database.path


def alike(counts: np.ndarray) -> str:
    return f"{counts[:17].sum() / counts.sum():.3%} of the pairs of frames lie within 16 bits"


def main() -> None:
    for kind in sys.argv[1:] or (*TRAITS, "takes"):
        with tempfile.TemporaryDirectory() as scratch:
            store = stored(takes() if kind == "takes" else made_up_videos(kind), Path(scratch))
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
