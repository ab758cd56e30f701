"""Fingerprints one file, picture or video."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from PIL import Image

from calib.core.media import images
from calib.core.media.kinds import NOUNS, Kind
from calib.core.media.opening import as_video, reading, stored_picture
from calib.core.media.pages import as_shown, later_pages
from calib.core.media.walk import Stamp
from calib.core.recipes.image.description import describe
from calib.core.recipes.image.paged import combined
from calib.core.recipes.recipe import Recipe, maker_of
from calib.core.recipes.registry import recipe_named, remembered_recipe
from calib.core.recipes.video.frame_function import FrameFunction
from calib.core.recipes.video.recipes import VideoHasher
from calib.errors import RecipeMismatch, UnexpectedKind, UnreadableFile
from calib.text.progress import progress

if TYPE_CHECKING:
    from calib.core.media.videos import Video

# Larger pieces fall out of the cache, and each costs fresh pages of memory.
_READ_BYTES = 1 << 16


@dataclass(frozen=True)
class Fingerprint:
    """What a recipe makes of one file. `fingerprint` gives it.

    Attributes
    ----------
    recipe
        The recipe's name.
    content
        The SHA-256 of the file's bytes, or of a picture's pixels. A bare hash has none.
    hash
        The perceptual hash; for a video, those of all its sampled frames. A flat file has None.
    kind
        "image" or "video".
    seconds
        A video's length.
    damage
        What is missing from a partial video, or None.
    descriptor
        What a verified rule compares: small copies of a picture, its patch hashes, and what its
        file says. It takes about 20 kB. For a video by `dense+patches`, it has small copies of the
        sampled frames. A `Config` whose rule goes by hashes alone leaves it None.
    """

    recipe: str
    content: bytes
    hash: bytes | None
    kind: Kind = "image"
    seconds: float | None = None
    damage: str | None = None
    mtime_ns: int | None = field(default=None, compare=False)  # None for a file in memory
    dimensions: tuple[int, int] = field(default=(0, 0), compare=False)
    descriptor: bytes | None = field(default=None, compare=False, repr=False)

    @property
    def hex(self) -> str | None:
        """A picture's hash in hex. Other fingerprints have None."""
        return recipe_named(self.recipe).hex(self.hash)

    def distance(self, other: "Fingerprint") -> int | None:
        """Give the distance to another picture, in the unit of `th`.

        It is 0 for byte-identical files, and otherwise None if either is flat.

        Parameters
        ----------
        other
            A fingerprint by the same recipe.

        Examples
        --------
        >>> calib.fingerprint("cat.jpg").distance(calib.fingerprint("cat-copy.jpg")) <= 10
        True
        """
        if self.recipe != other.recipe:
            raise RecipeMismatch(
                f"A {self.recipe} hash cannot be compared with a {other.recipe} hash: their bits "
                "mean different things. Fingerprint both files with one recipe."
            )
        apart = remembered_recipe(self.recipe).metric.distance(self.hash, other.hash)
        return 0 if self.is_identical(other) else apart

    def is_identical(self, other: "Fingerprint") -> bool:
        return bool(self.content) and self.content == other.content


def fingerprint_file(
    path: Path,
    recipes: Sequence[Recipe],
    alive: Callable[[], None] = lambda: None,
    *,
    lenient: bool = False,
) -> list[Fingerprint]:
    """Fingerprints a file by each of the recipes of its kind.

    If `lenient`, a recipe that refuses the file is passed over. A picture is decoded once, and
    again only if recipes need it both reduced and at full size.
    """
    with _unchanging(path) as (file, mtime_ns):
        return fingerprint_open(file, recipes, alive, mtime_ns=mtime_ns, lenient=lenient)


def fingerprint_open(
    file: BinaryIO,
    recipes: Sequence[Recipe],
    alive: Callable[[], None] = lambda: None,
    *,
    mtime_ns: int | None = None,
    lenient: bool = False,
) -> list[Fingerprint]:
    """Does what `fingerprint_file` does, for a file that is open."""
    stored = stored_picture(file)
    is_still = stored is not None and not images.is_animation(stored)
    if stored is not None and not is_still and all(recipe.as_stored for recipe in recipes):
        stored = images.as_stored(file)  # production code hashes an animation's first frame
        is_still = True
    fitting = of_kind(recipes, "image" if is_still else "video", file.name)
    if stored is not None and is_still:
        found = list(_of_picture(file, stored, fitting, alive=alive, lenient=lenient))
    else:
        found = list(_of_video(file, as_video(file, stored, alive), fitting, lenient=lenient))
    content = content_of(file, alive)
    by_recipe = {fingerprint.recipe: fingerprint for fingerprint in found}
    return [replace(made, content=content, mtime_ns=mtime_ns) for made in by_recipe.values()]


def fingerprint_image(image: Image.Image, recipe: Recipe) -> Fingerprint:
    """Fingerprints a picture that is decoded already, and leaves it as it is."""
    size = images.upright_size(image)
    seen = image.copy() if recipe.as_stored else images.as_seen(image.copy())
    descriptor = describe(image, seen, size) if recipe.described else None
    shape = repr((seen.mode, seen.size, seen.getpalette())).encode()
    content = hashlib.sha256(shape + seen.tobytes()).digest()
    return Fingerprint(
        recipe.name, content, _bits(seen, recipe), dimensions=size, descriptor=descriptor
    )


def of_kind(recipes: Sequence[Recipe], kind: Kind, name: str) -> list[Recipe]:
    """The recipes for the file of that kind and `name`. There must be one."""
    fitting = [recipe for recipe in recipes if recipe.kind == kind]
    if not fitting:
        raise UnexpectedKind(name, f"it is a {NOUNS[kind][:-1]}, and the config has no [{kind}]")
    return fitting


def describe_file(
    path: Path, alive: Callable[[], None] = lambda: None, *, recipe: Recipe | None = None
) -> tuple[bytes, bytes]:
    """A file's content id and its descriptor. Only a video needs its `recipe`."""
    if recipe and recipe.kind == "video":
        [made] = fingerprint_file(path, [recipe], alive)
        return made.content, made.descriptor or b""
    with _unchanging(path) as (file, _):
        stored = images.as_stored(file)
        size = images.upright_size(stored)
        shown = as_shown(file, stored, images.as_seen(stored))
        descriptor = describe(stored, shown, size)
        return content_of(file, alive), descriptor


def _of_picture(
    file: BinaryIO,
    stored: Image.Image,
    recipes: Sequence[Recipe],
    *,
    alive: Callable[[], None],
    lenient: bool,
) -> Iterator[Fingerprint]:
    """Yields a picture's fingerprints, as yet without the digest of its file."""
    size = images.upright_size(stored)
    for recipe, image in _inputs(file, stored, recipes):
        alive()
        try:
            bits, shown = _of_pages(file, stored, image, recipe=recipe, alive=alive)
            descriptor = None
            if recipe.described:
                descriptor = describe(stored, shown, size)
        except ValueError:
            if lenient:
                continue
            raise
        yield Fingerprint(recipe.name, b"", bits, dimensions=size, descriptor=descriptor)


def _of_pages(
    file: BinaryIO,
    stored: Image.Image,
    first: Image.Image,
    *,
    recipe: Recipe,
    alive: Callable[[], None],
) -> tuple[bytes | None, Image.Image]:
    """The hash of all its pages, and the picture to describe. `first` is the recipe's input."""
    if recipe.as_stored or getattr(stored, "n_frames", 1) < 2:
        return _bits(first, recipe), first
    shown = as_shown(file, stored, first) if recipe.described or recipe.embedder else first
    if recipe.embedder:
        return _bits(shown, recipe), shown

    def hashes() -> Iterator[bytes | None]:
        for page in chain([first], later_pages(file, stored, side=images.HASHING_SIDE)):
            alive()
            yield _bits(page, recipe)

    return combined(hashes(), recipe), shown


def _of_video(
    file: BinaryIO, video: "Video", recipes: Sequence[Recipe], *, lenient: bool
) -> Iterator[Fingerprint]:
    """Yields a video's fingerprints. Only a user's function can refuse one that calib reads."""
    for recipe in recipes:
        try:
            yield fingerprint_video(file, video, recipe)
        except ValueError:
            if not (lenient and isinstance(recipe.compute, FrameFunction)):
                raise


def fingerprint_video(file: BinaryIO, video: "Video", recipe: Recipe) -> Fingerprint:
    """The fingerprint of a file's video, as yet without the digest of that file."""
    descriptor = None
    if isinstance(recipe.compute, FrameFunction):
        frames = recipe.compute.of_open(file, video)
    else:
        assert isinstance(recipe.compute, VideoHasher)
        with progress("Decoding", shown=False, measure=lambda: video.share):
            frames, descriptor = recipe.compute.described(video)
    return Fingerprint(
        recipe=recipe.name,
        content=b"",
        hash=frames,
        kind="video",
        seconds=video.seconds,
        damage=video.damage,
        dimensions=video.size,
        descriptor=descriptor,
    )


def content_of(file: BinaryIO, alive: Callable[[], None] = lambda: None) -> bytes:
    """The SHA-256 of a file's bytes, by which calib knows it."""
    file.seek(0)
    content = hashlib.sha256()
    while chunk := file.read(_READ_BYTES):
        content.update(chunk)
        alive()
    return content.digest()


@contextmanager
def _unchanging(path: Path) -> Iterator[tuple[BinaryIO, int]]:
    """Gives the open file and its date, and raises if it changes within the block.

    The pixels of one version could otherwise pass for another's.
    """
    with reading(path) as file:
        before = Stamp.of(os.fstat(file.fileno()))
        yield file, before.mtime_ns
        now = Stamp.of(os.fstat(file.fileno()))
        if (now.size, now.mtime_ns) != (before.size, before.mtime_ns):
            raise UnreadableFile(file.name, "it changed while it was being read")


def _inputs(
    file: BinaryIO, stored: Image.Image, recipes: Sequence[Recipe]
) -> Iterator[tuple[Recipe, Image.Image]]:
    """Yields each recipe with the picture that it takes, decoded as seldom as can be."""
    size = stored.size
    seen = None
    for recipe in sorted(recipes, key=lambda recipe: recipe.as_stored):
        if not recipe.as_stored:
            seen = seen or images.as_seen(stored)
            yield recipe, seen
        elif maker_of(recipe.name) == "own":  # it may shrink the picture in place
            yield recipe, images.as_stored(file)
        else:
            if stored.size != size:  # it was decoded at a reduced size
                stored = images.as_stored(file)
            yield recipe, stored


def _bits(image: Image.Image, recipe: Recipe) -> bytes | None:
    assert recipe.compute is not None
    return None if not recipe.as_stored and images.is_flat(image) else recipe.compute(image)
