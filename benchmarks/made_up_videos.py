"""Makes up the fingerprints and descriptors of one-minute videos, as alike as real ones."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from calib.core.metrics.transforms import joined
from calib.core.metrics.videos import PEAK, TEMPOS, FrameHashes, frame_layout, with_retimed
from calib.core.patches.keys import KEY, UNIT, Keys, is_outline
from calib.core.verifiers.frames.footage import SIDE, Footage, sample_times

FRAMES = 120
PATCHES = 500
OUTLINES = 200
# A hash's bits follow so many hidden traits. The fewer they are, the more alike are the hashes.
FRAME_TRAITS = 6
PATCH_TRAITS = 22
OUTLINE_TRAITS = 64
# One video in so many is a copy. Every other copy is a repost, which shows this share of each side.
COPY_EVERY = 10
CROP = 0.75
# Pixels are only read for the pairs that keys propose, so a few sets of them serve every video.
_SETS_OF_PIXELS = 32
_LONGEST_TRIM = 8


class MadeUp(NamedTuple):
    """A video's `group`, which its copies share, its fingerprint and its descriptor."""

    group: int
    fingerprint: bytes
    descriptor: bytes


def library(size: int, *, seed: int = 0) -> Iterator[MadeUp]:
    """Yields so many videos. A copy comes straight after its source."""
    rng = np.random.default_rng(seed)
    for number in range(size):
        if number % COPY_EVERY != 1:
            group, frames, keys = number, _frames(rng), _keys(rng)
            yield MadeUp(group, _stored(frames, keys), _descriptor(group % _SETS_OF_PIXELS))
        elif number // COPY_EVERY % 2:
            yield _repost(group, keys, rng)
        else:
            yield _trimmed(group, frames, keys, rng)


def _trimmed(group: int, frames: FrameHashes, keys: Keys, rng: np.random.Generator) -> MadeUp:
    cut = int(rng.integers(1, _LONGEST_TRIM))
    kept = frames[cut:].copy()
    kept["time"] = sample_times(kept.size)
    kept["hash"] ^= np.packbits(rng.random((kept.size, 64)) < 2 / 64, axis=1)
    fingerprint = _stored(kept, _seen_again(keys, rng, share=0.6))
    return MadeUp(group, fingerprint, _descriptor(group % _SETS_OF_PIXELS, cut))


def _repost(group: int, keys: Keys, rng: np.random.Generator) -> MadeUp:
    """A cropped copy. It has none of its source's frame hashes or outlines."""
    cut = int(rng.integers(1, _LONGEST_TRIM))
    cropped = keys[~is_outline(keys)]
    cropped["place"] = (cropped["place"] - UNIT * (1 - CROP) / 2) / CROP
    cropped["axis"] = cropped["axis"] / CROP
    inside = cropped[((cropped["place"] > 0) & (cropped["place"] < UNIT)).all(axis=1)]
    of_repost = _keys(rng)
    of_repost[: inside.size] = _seen_again(inside, rng, share=0.3)
    fingerprint = _stored(_frames(rng)[: FRAMES - cut], of_repost)
    return MadeUp(group, fingerprint, _descriptor(group % _SETS_OF_PIXELS, cut, CROP))


def _seen_again(keys: Keys, rng: np.random.Generator, *, share: float) -> Keys:
    """As many keys. That share of them are these, a few bits off, and the rest are new."""
    again = keys.copy()
    again["hash"] ^= _as_words(rng.random((keys.size, 64)) < 3 / 64)
    is_new = rng.random(keys.size) > share
    for traits, rows in (OUTLINE_TRAITS, is_outline(keys)), (PATCH_TRAITS, ~is_outline(keys)):
        again["hash"][is_new & rows] = _as_words(_bits(rng, (is_new & rows).sum(), traits))
    return again


def _frames(rng: np.random.Generator) -> FrameHashes:
    """Frames with a cut about every five seconds. About three bits change from one to the next."""
    scene = (rng.random(FRAMES) < 0.1).cumsum()
    drift = np.logical_xor.accumulate(rng.random((FRAMES, 64)) < 3 / 64)
    drift ^= drift[np.searchsorted(scene, scene)]
    frames = np.zeros(FRAMES, frame_layout(64, motion=True))
    frames["time"] = sample_times(FRAMES)
    frames["hash"] = np.packbits(_bits(rng, scene[-1] + 1, FRAME_TRAITS)[scene] ^ drift, axis=1)
    frames["motion"] = rng.integers(0, 256, frames["motion"].shape, np.uint8)
    frames["activity"] = 100
    return frames


def _keys(rng: np.random.Generator) -> Keys:
    keys = np.zeros(PATCHES + OUTLINES, KEY)
    patches, outlines = keys[:PATCHES], keys[PATCHES:]
    patches["hash"] = _as_words(_bits(rng, PATCHES, PATCH_TRAITS))
    patches["place"] = rng.uniform(0.05, 0.95, (PATCHES, 2)) * UNIT
    axes = rng.uniform(0.03, 0.15, PATCHES) * np.exp(2j * np.pi * rng.random(PATCHES))
    patches["axis"] = np.column_stack([axes.real, axes.imag]) * UNIT
    patches["flipped"] = rng.random(PATCHES) < 0.5
    outlines["hash"] = _as_words(_bits(rng, OUTLINES, OUTLINE_TRAITS))
    return keys


def _bits(rng: np.random.Generator, hashes: int, traits: int) -> NDArray[np.bool_]:
    return rng.standard_normal((hashes, traits), np.float32) @ _mixing(traits) > 0


@cache
def _mixing(traits: int) -> NDArray[np.float32]:
    return np.random.default_rng(traits).standard_normal((traits, 64), np.float32)


def _as_words(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(bits, axis=1).view("<u8").ravel()


def _stored(frames: FrameHashes, keys: Keys) -> bytes:
    at_all_tempos = with_retimed(frames, {tempo: frames[::tempo] for tempo in TEMPOS})
    return joined([at_all_tempos.tobytes(), keys.tobytes()])


@cache
def _descriptor(pixels: int, cut: int = 0, crop: float = 1) -> bytes:
    """Clouds that drift and change, less so many samples at the start, and cropped."""
    noise = np.random.default_rng(pixels).normal(size=(FRAMES, SIDE, SIDE))
    clouds = gaussian_filter(noise, (3, 2.5, 2.5))
    frames = (128 + 40 * clouds / clouds.std()).clip(0, 255).astype(np.uint8)
    box = (SIDE * (1 - crop) / 2,) * 2 + (SIDE * (1 + crop) / 2,) * 2
    shown = [Image.fromarray(frame).resize((SIDE, SIDE), box=box) for frame in frames[cut:]]
    return Footage(np.array(shown), 1, np.empty(0, PEAK)).to_bytes()
