"""Fingerprints one file, picture or video."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from calib.errors import RecipeMismatch, UnreadableFile
from calib.fingerprints.hashes import hamming
from calib.fingerprints.recipes import DEFAULT_RECIPE, hashing_recipe
from calib.fingerprints.video_recipes import DEFAULT_VIDEO_RECIPE, video_recipe_named
from calib.media import images
from calib.media.opening import identify, reading
from calib.media.walk import Kind, Stamp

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
        return self.hash.hex() if self.hash and self.kind == "image" else None

    def distance(self, other: "Fingerprint") -> int | None:
        """Differing bits: 0 for byte-identical files, otherwise None if either picture is flat."""
        if self.recipe != other.recipe:
            raise RecipeMismatch(
                f"A {self.recipe} hash cannot be compared with a {other.recipe} hash: their bits "
                "mean different things. Fingerprint both files with one recipe."
            )
        if self.kind == "video":
            raise RecipeMismatch("Videos have a similarity, not a distance. Use `calib.matrix`.")
        return 0 if self.content == other.content else hamming(self.hash, other.hash)


def fingerprint(
    path: str | os.PathLike[str],
    *,
    recipe: str | None = DEFAULT_RECIPE,
    video_recipe: str | None = DEFAULT_VIDEO_RECIPE,
    alive: Callable[[], None] = lambda: None,
) -> Fingerprint:
    """Fingerprints one file, exactly as a scan would. A kind whose recipe is None is refused.

    `alive` is called again and again for as long as a long file makes progress.
    """
    for_pictures = None if recipe is None else hashing_recipe(recipe)
    for_videos = None if video_recipe is None else video_recipe_named(video_recipe)
    kind: Kind
    with reading(Path(path).expanduser()) as file:
        stamp = Stamp.of(os.fstat(file.fileno()))
        media = identify(file, alive=alive)
        if isinstance(media, Image.Image):
            if for_pictures is None:
                raise UnreadableFile(file.name, "it is a picture, and the config has no [image]")
            assert for_pictures.compute is not None
            dimensions = images.upright_size(media)
            image = media if for_pictures.as_stored else images.as_seen(media)
            flat = not for_pictures.as_stored and images.is_flat(image)
            bits = None if flat else for_pictures.compute(image)
            name, kind, seconds, damage = for_pictures.name, "image", None, None
        else:
            if for_videos is None:
                raise UnreadableFile(file.name, "it is a video, and the config has no [video]")
            bits = for_videos.compute(media)
            name, kind, seconds, damage = for_videos.name, "video", media.seconds, media.damage
            dimensions = media.size
        content = content_of(file, alive)
        # Else the pixels of one version would be stored as the content of another.
        now = Stamp.of(os.fstat(file.fileno()))
        if (now.size, now.mtime_ns) != (stamp.size, stamp.mtime_ns):
            raise UnreadableFile(file.name, "it changed while it was being read")
    return Fingerprint(name, content, bits, kind, seconds, damage, stamp.mtime_ns, dimensions)


def content_of(file: BinaryIO, alive: Callable[[], None] = lambda: None) -> bytes:
    file.seek(0)
    content = hashlib.sha256()
    while chunk := file.read(_READ_BYTES):
        content.update(chunk)
        alive()
    return content.digest()
