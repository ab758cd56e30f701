"""Sets calib's default rule beside other tools, by the true pairs found and by time, in one run.

python -m benchmarks.copies LIBRARY [--files N] [--seed 0]

LIBRARY holds pictures in `media/`, and `truth.csv`. It needs the `embed` extra, imagehash and
pdqhash. Each peer gets the threshold that finds the most at a true precision of 0.95, which no user
could know. calib gets 300 labels and must certify its own. Every tool may use all the cores, and
none is timed while it loads its code or its model. Run it on an idle machine: a busy one slows
torch far more than the others.
"""

import argparse
import hashlib
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import imagehash
import numpy as np
import pdqhash
from numpy.typing import NDArray
from PIL import Image

import calib
from benchmarks.truths import PRECISION, certified_pairs, distinct_groups, judged, row
from calib.core.recipes.image import tool_hashes

# Gives a picture's bits, or one row of them for each of its variants, the upright one first.
Hasher = Callable[[Image.Image], NDArray[Any]]
# Gives the distance from each file to each other.
Peer = Callable[[Sequence[Path]], NDArray[Any]]

LABELS = 300
MODEL = "facebook/dinov2-small"
BATCH = 32
WARM_UP_FILES = 64


class Result(NamedTuple):
    """The pairs that a tool matches, those of them that are true, and its time."""

    threshold: str
    matched: int
    found: int
    seconds: float


def by_imagehash(image: Image.Image, function: str, size: int) -> NDArray[np.bool_]:
    return getattr(imagehash, function)(image, hash_size=size).hash.ravel()


def by_imagededup(image: Image.Image, method: str) -> NDArray[np.uint8]:
    """The package needs torchvision. `benchmarks.peers` checks that these bits are its own."""
    return np.unpackbits(np.frombuffer(tool_hashes.imagededup(image, method=method), np.uint8))


def by_pdq(image: Image.Image) -> NDArray[Any]:
    return pdqhash.compute(np.asarray(image.convert("RGB")))[0]


def by_pdq_dihedral(image: Image.Image) -> NDArray[Any]:
    return np.array(pdqhash.compute_dihedral(np.asarray(image.convert("RGB")))[0])


def hashers() -> Iterator[tuple[str, Hasher]]:
    for method, function in tool_hashes.IMAGEHASH_FUNCTIONS.items():
        for size in (8, 16):
            name = f"imagehash {method}, {size**2} bits"
            yield name, partial(by_imagehash, function=function, size=size)
    for method in tool_hashes.IMAGEDEDUP_SIZES:
        yield f"imagededup {method}", partial(by_imagededup, method=method)
    yield "PDQ", by_pdq
    yield "PDQ, dihedral", by_pdq_dihedral


def hamming(files: Sequence[Path], hasher: Hasher, pool: ProcessPoolExecutor) -> NDArray[Any]:
    """The fewest bits between one file's hash and any variant of the other's."""
    bits = np.array(list(pool.map(partial(_hashed, hasher), files, chunksize=16)), np.float32)
    signs = 2 * bits - 1
    agreement = signs[:, 0] @ signs[:, 0].T
    for variant in range(1, signs.shape[1]):
        np.maximum(agreement, signs[:, variant] @ signs[:, 0].T, out=agreement)
    return (signs.shape[2] - np.maximum(agreement, agreement.T)) / 2


def _hashed(hasher: Hasher, file: Path) -> NDArray[np.bool_]:
    with Image.open(file) as image:
        return np.atleast_2d(hasher(image)).astype(bool)


def dinov2(files: Sequence[Path]) -> NDArray[np.float32]:
    """The cosine distances of the class tokens, after the model's own preprocessing."""
    import torch

    processor, model = _dinov2()

    def prepared(batch: Sequence[Path]) -> Any:
        images = [Image.open(file).convert("RGB") for file in batch]
        return processor(images=images, return_tensors="pt")

    batches = [files[start : start + BATCH] for start in range(0, len(files), BATCH)]
    tokens = []
    # The next batch is read while the model works, as a data loader would have it.
    with ThreadPoolExecutor(1) as loader, torch.inference_mode():
        pending = loader.submit(prepared, batches[0])
        for following in [*batches[1:], None]:
            inputs = pending.result()
            if following:
                pending = loader.submit(prepared, following)
            tokens.append(model(**inputs).pooler_output)
    vectors = torch.nn.functional.normalize(torch.cat(tokens)).numpy()
    return 1 - vectors @ vectors.T


@cache
def _dinov2() -> tuple[Any, Any]:
    from transformers import AutoImageProcessor, AutoModel

    return AutoImageProcessor.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL).eval()


def best_threshold(distances: NDArray[Any], true: NDArray[np.bool_]) -> float | None:
    """The distance that finds the most true pairs at the precision. None if none is precise."""
    # Only the distance of a true pair can be the best.
    candidates = np.sort(distances[true])
    found = np.searchsorted(candidates, candidates, side="right")
    matched = np.searchsorted(np.sort(distances), candidates, side="right")
    precise = candidates[found >= PRECISION * matched]
    return float(precise[-1]) if precise.size else None


def run_peer(peer: Peer, groups: Mapping[Path, str]) -> Result:
    files = list(groups)
    peer(files[:WARM_UP_FILES])
    start = time.perf_counter()
    distances = peer(files)
    seconds = time.perf_counter() - start
    names = np.unique(list(groups.values()), return_inverse=True)[1]
    each_pair_once = np.tri(len(files), k=-1, dtype=bool)
    distances = distances[each_pair_once]
    true = (names[:, None] == names)[each_pair_once]
    threshold = best_threshold(distances, true)
    if threshold is None:
        return Result("none is precise", matched=0, found=0, seconds=seconds)
    start = time.perf_counter()
    matches = np.flatnonzero(distances <= threshold)
    seconds += time.perf_counter() - start
    found = int(true[matches].sum())
    return Result(f"{threshold:.3g}", matched=matches.size, found=found, seconds=seconds)


def run_calib(groups: Mapping[Path, str], seed: int) -> Result:
    """From a scan into a new store to the pairs of the certified rule."""
    with tempfile.TemporaryDirectory() as scratch:
        media = Path(scratch, "media")
        media.mkdir()
        named = {}
        for number, (file, group) in enumerate(groups.items()):
            name = f"{number}{file.suffix}"
            shutil.copyfile(file, media / name)
            named[name] = group
        start = time.perf_counter()
        lib = calib.scan(media, store=Path(scratch, "library.sqlite"), progress=False)
        pairs = certified_pairs(lib, lambda a, b: named[a] == named[b], budget=LABELS, seed=seed)
        seconds = time.perf_counter() - start
        if pairs is None:
            return Result("no certificate", matched=0, found=0, seconds=seconds)
        tuning = lib.tune()
    found = int(judged(pairs, named).true.sum())
    threshold = f"th={tuning.th}, cutoff={tuning.cutoff}"
    return Result(threshold, matched=len(pairs), found=found, seconds=seconds)


def sample(groups: Mapping[Path, str], files: int) -> dict[Path, str]:
    """So many files, taken in whole groups as far as they go."""
    shuffled = sorted(groups, key=lambda file: hashlib.sha256(groups[file].encode()).digest())
    return {file: groups[file] for file in shuffled[:files]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--files", type=int, help="take only so many, for a quick trial")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore", calib.CalibWarning)
    distinct = distinct_groups(given.library)
    groups = {given.library / "media" / path: group for path, group in distinct.items()}
    groups = sample(groups, given.files or len(groups))
    run_calib(sample(groups, WARM_UP_FILES), given.seed)  # compiles
    results = {f"calib, {LABELS} labels": run_calib(groups, given.seed)}
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for name, hasher in hashers():
            results[name] = run_peer(partial(hamming, hasher=hasher, pool=pool), groups)
    results["DINOv2"] = run_peer(dinov2, groups)
    show(results, groups)


def show(results: Mapping[str, Result], groups: Mapping[Path, str]) -> None:
    sizes = np.unique(list(groups.values()), return_counts=True)[1]
    true_pairs = int(sizes @ (sizes - 1)) // 2
    print(f"{len(groups):,} files, {true_pairs:,} true pairs")
    row("Tool", "Threshold", "True pairs found", "Precision", "Time", "Share of DINOv2's time")
    for name, result in results.items():
        row(
            name,
            result.threshold,
            f"{result.found:,} ({result.found / max(true_pairs, 1):.1%})",
            f"{result.found / result.matched:.3f}" if result.matched else "–",
            f"{result.seconds:.1f} s",
            f"{result.seconds / results['DINOv2'].seconds:.3f}",
        )


if __name__ == "__main__":
    main()
