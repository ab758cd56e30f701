"""Tells whether a recipe still gives the bits that it gave, by running it on fixed inputs.

A signature has a digest for each probe file, of its pixels as the recipe decodes them, and one for
the hash function. Version numbers would raise false alarms, and miss a user's edited function.
"""

import hashlib
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path

from PIL import Image

from calib.fingerprints import probes
from calib.fingerprints.recipes import Recipe, hashing_recipe
from calib.fingerprints.video_recipes import VideoRecipe, hashing_video_recipe
from calib.media import images
from calib.media.opening import reading, reading_video
from calib.media.walk import Kind

_NOISE_PICTURES, _NOISE_SIZE = 16, (45, 37)


def recipe_of(kind: Kind, name: str) -> Recipe | VideoRecipe:
    return hashing_recipe(name) if kind == "image" else hashing_video_recipe(name)


@lru_cache(maxsize=64)
def signature(recipe: Recipe | VideoRecipe) -> str:
    """Such as "jpeg:1f0c93 png:77ab02 …"."""
    if isinstance(recipe, VideoRecipe):
        parts = {name: partial(_video, recipe, path) for name, path in probes.VIDEOS.items()}
    else:
        parts = {name: partial(_picture, recipe, path) for name, path in probes.PICTURES.items()}
        parts["hashing"] = partial(_noise, recipe)
    return " ".join(f"{name}:{_digest(part)}" for name, part in parts.items())


def differences(first: str, second: str) -> str:
    """The parts in which two signatures differ, such as "heic, avif". Empty if there is none."""
    odd = set(first.lower().split()) ^ set(second.lower().split())
    return ", ".join(sorted({part.partition(":")[0] for part in odd}))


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
        yield recipe.compute(image)
        yield image.tobytes()


def _noise(recipe: Recipe) -> Iterator[bytes]:
    """Pictures so nearly flat that rounding decides their bits."""
    assert recipe.compute is not None
    for number in range(_NOISE_PICTURES):
        noise = hashlib.shake_128(b"calib %d" % number).digest(3 * _NOISE_SIZE[0] * _NOISE_SIZE[1])
        image = Image.frombytes("RGB", _NOISE_SIZE, noise)
        yield recipe.compute(image.point(lambda level: 120 + level // 16))


def _video(recipe: VideoRecipe, path: Path) -> Iterator[bytes]:
    with reading_video(path) as video:
        yield recipe.compute(video) or b""
        yield recipe.view(next(video.frames())).tobytes()
