"""Tells whether a recipe still gives the bits that it gave, by running it on fixed inputs.

A signature has a digest for each probe file, of its pixels as the recipe decodes them, and one for
the hash function. Probes can miss a change, so it also has the versions of the packages.
"""

import hashlib
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path

import PIL
from PIL import Image

from calib.core.media import images
from calib.core.media.decoders import MissingDecoder
from calib.core.media.opening import reading, reading_video
from calib.core.recipes import probes
from calib.core.recipes.image.recipes import RECIPES
from calib.core.recipes.recipe import Recipe, maker_of
from calib.core.recipes.registry import recipe_named
from calib.core.recipes.video.frame_function import FrameFunction
from calib.core.recipes.video.recipes import VideoHasher

# Pillow orders the two passes of a resize by the picture's shape.
_NOISE_SIZES = ((45, 37), (37, 45), (90, 20), (20, 90)) * 4
# Raise it when calib itself reads some files differently, in ways that the probes do not show.
_READING = 2
# Raise this one instead if few files are affected. It counts as a package's version does, so a
# config stays current unless a hash of its own library changes.
CORRECTIONS = "calib=1"
_PACKAGES = {"imagehash": ("imagehash", "pywt"), "pdq": ("pdqhash",)}
# In place of a digest or a version, where a decoder is not installed or was not asked.
_ABSENT = "absent"


def signature(recipe: Recipe) -> str:
    """The recipe's signature on this machine, such as "jpeg:1f0c93e2 … pillow=12.1.0"."""
    return _signature(recipe, heif=True)


def signature_in_use(recipe: Recipe) -> str:
    """The signature as far as this process needs it. HEIF is left out until its decoder loads."""
    return _signature(recipe, heif="pillow_heif" in sys.modules)


@lru_cache(maxsize=64)
def _signature(recipe: Recipe, *, heif: bool) -> str:
    if isinstance(recipe.compute, VideoHasher):
        # Patches are compared loosely, and their last bits depend on the processor.
        hasher = replace(recipe.compute, options=recipe.metric.options._replace(patches=False))
        digests = {name: _digest(_video(hasher, path)) for name, path in probes.VIDEOS.items()}
        digests["hashing"] = _digest(_noise(RECIPES[maker_of(hasher.frame_hash.name)]))
        versions = {"av": _version("av")}
    elif isinstance(recipe.compute, FrameFunction):
        videos = probes.VIDEOS | {"long": probes.LONG_VIDEO}
        digests = {name: _digest(_frames(recipe.compute, path)) for name, path in videos.items()}
        versions = {}
    else:
        exact = _without_model(recipe)
        digests = {
            name: _digest(_picture(exact, path)) if heif or name != "heic" else _ABSENT
            for name, path in probes.PICTURES.items()
        }
        digests["hashing"] = _digest(_noise(exact))
        versions = {"pillow_heif": _version("pillow_heif") if heif else _ABSENT}
        versions |= {name: _version(name) for name in _PACKAGES.get(maker_of(recipe.name), ())}
    if not recipe.as_stored:
        digests["calib"] = str(_READING)
    if recipe.embedder:
        digests["model"] = recipe.embedder.digest
    words = [f"{name}:{digest}" for name, digest in digests.items()]
    words.append(f"pillow={PIL.__version__}")
    words += [f"{name}={version}" for name, version in versions.items()]
    return " ".join([*words, CORRECTIONS])


def differences(then: str, now: str, *, versions: bool = False) -> str:
    """Names the probes whose results differ, such as "avif, heic", and with `versions` packages.

    A decoder that is absent has not changed. One that has come since counts as a new version.
    """
    unknown = _absent_from(now) if versions else _absent_from(now) | _absent_from(then)
    odd = set(then.lower().split()) ^ set(now.lower().split())
    names = {_name_of(word) for word in odd if versions or "=" not in word}
    return ", ".join(sorted(names - unknown))


def _absent_from(signed: str) -> set[str]:
    return {_name_of(word) for word in signed.lower().split() if word.endswith(_ABSENT)}


def _name_of(word: str) -> str:
    return re.split("[:=]", word)[0]


def _version(package: str) -> str:
    try:
        return str(import_module(package).__version__)
    except ModuleNotFoundError:
        return _ABSENT


def _without_model(recipe: Recipe) -> Recipe:
    """The recipe to probe. A model's last digits depend on the processor, so phash stands in."""
    return recipe_named(f"phash{recipe.metric.options}") if recipe.embedder else recipe


def _digest(results: Iterator[bytes]) -> str:
    """Runs a probe, and gives a short digest of its results."""
    try:
        return hashlib.sha256(b"".join(results)).hexdigest()[:8]
    except MissingDecoder:
        return _ABSENT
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
    """Yields the hashes of pictures so nearly flat that rounding decides their bits."""
    assert recipe.compute is not None
    for number, (width, height) in enumerate(_NOISE_SIZES):
        noise = hashlib.shake_128(b"calib %d" % number).digest(3 * width * height)
        image = Image.frombytes("RGB", (width, height), noise)
        yield recipe.compute(image.point(lambda level: 120 + level // 16)) or b""


def _frames(function: FrameFunction, path: Path) -> Iterator[bytes]:
    yield function(path) or b""


def _video(hasher: VideoHasher, path: Path) -> Iterator[bytes]:
    with reading_video(path) as video:
        yield hasher(video) or b""
        yield hasher.pixels(next(video.frames())).tobytes()
