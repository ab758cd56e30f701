"""Fingerprints one file, picture or video."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from calib.errors import RecipeMismatch, UnreadableFile
from calib.media import images
from calib.media.opening import identify, reading
from calib.media.videos import Animation, Video
from calib.media.walk import Kind, Stamp
from calib.recipes.registry import (
    DEFAULT_RECIPE,
    Recipe,
    RecipeLike,
    chosen_recipe,
    maker_of,
    recipe_named,
)
from calib.recipes.video.recipes import DEFAULT_VIDEO_RECIPE, VideoRecipe, hashing_video_recipe
from calib.search.image.metric import Metric

# Larger pieces fall out of the cache, and each costs fresh pages of memory.
_READ_BYTES = 1 << 16


@dataclass(frozen=True)
class Fingerprint:
    """A file's SHA-256 `content` id and its perceptual `hash`, which a flat file lacks.

    A video's hash holds all its sampled frames, over `seconds`; `damage` says if part was missing.
    """

    recipe: str
    content: bytes
    hash: bytes | None
    kind: Kind = "image"
    seconds: float | None = None
    damage: str | None = None
    mtime_ns: int = field(default=0, compare=False)
    dimensions: tuple[int, int] = field(default=(0, 0), compare=False)

    @property
    def hex(self) -> str | None:
        if not self.hash or self.kind == "video":
            return None
        return recipe_named(self.recipe).hex(self.hash)

    def distance(self, other: "Fingerprint") -> int | None:
        """In the recipe's unit: 0 for byte-identical files, else None if either picture is flat."""
        if self.recipe != other.recipe:
            raise RecipeMismatch(
                f"A {self.recipe} hash cannot be compared with a {other.recipe} hash: their bits "
                "mean different things. Fingerprint both files with one recipe."
            )
        if self.kind == "video":
            raise RecipeMismatch("Videos have a similarity, not a distance. Use `calib.matrix`.")
        if self.content == other.content:
            return 0
        return _metric(self.recipe).distance(self.hash, other.hash)


def fingerprint(
    path: str | os.PathLike[str],
    *,
    recipe: RecipeLike | None = DEFAULT_RECIPE,
    video_recipe: str | None = DEFAULT_VIDEO_RECIPE,
    alive: Callable[[], None] = lambda: None,
) -> Fingerprint:
    """Fingerprints one file, exactly as a scan would. A kind whose recipe is None is refused.

    `alive` is called again and again for as long as a long file makes progress.
    """
    for_pictures = None if recipe is None else chosen_recipe(recipe)
    for_videos = None if video_recipe is None else hashing_video_recipe(video_recipe)
    with _unchanging(Path(path).expanduser()) as (file, mtime_ns):
        media = identify(file, alive=alive)
        if (
            isinstance(media, Animation)
            and not for_videos
            and for_pictures
            and for_pictures.as_stored
        ):
            media = images.as_stored(file)  # production code hashes the first frame
        if not isinstance(media, Image.Image):
            if for_videos is None:
                raise UnreadableFile(file.name, "it is a video, and the config has no [video]")
            reel = for_videos.compute(media)
            return _of_video(media, for_videos, reel, content_of(file, alive), mtime_ns)
        if for_pictures is None:
            raise UnreadableFile(file.name, "it is a picture, and the config has no [image]")
        dimensions = images.upright_size(media)
        bits = picture_hash(media, for_pictures)
        content = content_of(file, alive)
        return Fingerprint(
            for_pictures.name, content, bits, mtime_ns=mtime_ns, dimensions=dimensions
        )


def fingerprints(
    path: Path, recipes: Sequence[Recipe | VideoRecipe], alive: Callable[[], None]
) -> list[Fingerprint]:
    """What `fingerprint` gives with each of the recipes that can take the file.

    A picture is decoded once, and again only if recipes need it both reduced and at full size.
    """
    with _unchanging(path) as (file, mtime_ns):
        content = content_of(file, alive)
        media = identify(file, alive=alive)
        if not isinstance(media, Image.Image):
            for_videos = [recipe for recipe in recipes if isinstance(recipe, VideoRecipe)]
            return [_of_video(media, r, r.compute(media), content, mtime_ns) for r in for_videos]
        for_pictures = [recipe for recipe in recipes if isinstance(recipe, Recipe)]
        dimensions, found = images.upright_size(media), []
        for recipe, image in _views(file, media, for_pictures):
            alive()
            with suppress(ValueError):
                bits = _bits(image, recipe)
                found.append(
                    Fingerprint(
                        recipe.name, content, bits, mtime_ns=mtime_ns, dimensions=dimensions
                    )
                )
        return found


def picture_hash(stored: Image.Image, recipe: Recipe) -> bytes | None:
    return _bits(stored if recipe.as_stored else images.as_seen(stored), recipe)


def content_of(file: BinaryIO, alive: Callable[[], None] = lambda: None) -> bytes:
    file.seek(0)
    content = hashlib.sha256()
    while chunk := file.read(_READ_BYTES):
        content.update(chunk)
        alive()
    return content.digest()


@lru_cache(maxsize=64)  # production code compares many pairs
def _metric(recipe: str) -> Metric:
    return recipe_named(recipe).metric


@contextmanager
def _unchanging(path: Path) -> Iterator[tuple[BinaryIO, int]]:
    """The file and its date. Else the pixels of one version could pass for another's."""
    with reading(path) as file:
        before = Stamp.of(os.fstat(file.fileno()))
        yield file, before.mtime_ns
        now = Stamp.of(os.fstat(file.fileno()))
        if (now.size, now.mtime_ns) != (before.size, before.mtime_ns):
            raise UnreadableFile(file.name, "it changed while it was being read")


def _views(
    file: BinaryIO, stored: Image.Image, recipes: Sequence[Recipe]
) -> Iterator[tuple[Recipe, Image.Image]]:
    size, seen = stored.size, None
    for recipe in sorted(recipes, key=lambda recipe: recipe.as_stored):
        if not recipe.as_stored:
            yield recipe, (seen := seen or images.as_seen(stored))
        elif maker_of(recipe.name) == "own":  # it may shrink the picture in place
            yield recipe, images.as_stored(file)
        else:
            if stored.size != size:
                stored = images.as_stored(file)
            yield recipe, stored


def _bits(image: Image.Image, recipe: Recipe) -> bytes | None:
    assert recipe.compute is not None
    return None if not recipe.as_stored and images.is_flat(image) else recipe.compute(image)


def _of_video(
    video: Video, recipe: VideoRecipe, reel: bytes | None, content: bytes, mtime_ns: int
) -> Fingerprint:
    about = video.seconds, video.damage, mtime_ns, video.size
    return Fingerprint(recipe.name, content, reel, "video", *about)
