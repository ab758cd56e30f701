"""Tells whether a recipe still gives the bits that it gave, by running it on fixed inputs.

A signature has a digest for each probe file, of its pixels as the recipe decodes them, and one for
the hash function. Probes can miss a change, so it also has the versions of the packages.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path

import PIL
from PIL import Image

from calib.core.media import images
from calib.core.media.opening import reading, reading_video
from calib.core.recipes import probes
from calib.core.recipes.image.recipes import RECIPES
from calib.core.recipes.recipe import Recipe, maker_of
from calib.core.recipes.registry import recipe_named
from calib.core.recipes.video.recipes import VideoHasher

# Pillow orders the two passes of a resize by the picture's shape.
_NOISE_SIZES = ((45, 37), (37, 45), (90, 20), (20, 90)) * 4
# Raise it when calib itself reads some files differently, in ways that the probes do not show.
_READING = 2
# Raise this one instead if few files are affected. It counts as a package's version does, so a
# config stays current unless a hash of its own library changes.
CORRECTIONS = "calib=1"
_PACKAGES = {"imagehash": ("imagehash", "pywt"), "pdq": ("pdqhash",)}


@lru_cache(maxsize=64)
def signature(recipe: Recipe) -> str:
    """Such as "jpeg:1f0c93e2 png:77ab02c4 … pillow=12.1.0"."""
    if isinstance(hasher := recipe.compute, VideoHasher):
        parts = {name: partial(_video, hasher, path) for name, path in probes.VIDEOS.items()}
        parts["hashing"] = partial(_noise, RECIPES[maker_of(hasher.frame_hash.name)])
        packages = ["av"]
    else:
        exact = _exact_part(recipe)
        parts = {name: partial(_picture, exact, path) for name, path in probes.PICTURES.items()}
        parts["hashing"] = partial(_noise, exact)
        packages = ["pillow_heif", *_PACKAGES.get(maker_of(recipe.name), ())]
    digests = [f"{name}:{_digest(part)}" for name, part in parts.items()]
    if not recipe.as_stored:
        digests.append(f"calib:{_READING}")
    if recipe.embedder:
        digests.append(f"model:{recipe.embedder.digest}")
    versions = [f"{name}={import_module(name).__version__}" for name in packages]
    return " ".join([*digests, f"pillow={PIL.__version__}", *versions, CORRECTIONS])


def differences(first: str, second: str, *, versions: bool = False) -> str:
    """The probes whose results differ, such as "avif, heic"; and if asked, the packages too."""
    odd = set(first.lower().split()) ^ set(second.lower().split())
    names = {re.split("[:=]", part)[0] for part in odd if versions or "=" not in part}
    return ", ".join(sorted(names))


def _exact_part(recipe: Recipe) -> Recipe:
    """Less its model, whose last digits depend on the processor."""
    return recipe_named(f"phash{recipe.metric.options}") if recipe.embedder else recipe


def _digest(part: Callable[[], Iterator[bytes]]) -> str:
    try:
        return hashlib.sha256(b"".join(part())).hexdigest()[:8]
    except Exception:  # not every recipe takes every format
        return "none"


def _picture(recipe: Recipe, path: Path) -> Iterator[bytes]:
    assert recipe.compute is not None
    with reading(path) as file:
        stored = images.as_stored(file)
        image = stored if recipe.as_stored else images.as_seen(stored)
        yield recipe.compute(image) or b""
        yield image.tobytes()


def _noise(recipe: Recipe) -> Iterator[bytes]:
    """Pictures so nearly flat that rounding decides their bits."""
    assert recipe.compute is not None
    for number, (width, height) in enumerate(_NOISE_SIZES):
        noise = hashlib.shake_128(b"calib %d" % number).digest(3 * width * height)
        image = Image.frombytes("RGB", (width, height), noise)
        yield recipe.compute(image.point(lambda level: 120 + level // 16)) or b""


def _video(hasher: VideoHasher, path: Path) -> Iterator[bytes]:
    with reading_video(path) as video:
        yield hasher(video) or b""
        yield hasher.pixels(next(video.frames())).tobytes()
