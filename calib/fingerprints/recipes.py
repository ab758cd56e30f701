"""Recipes, which are everything that decides the bits, and the fingerprints that carry them."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PIL import Image

from calib.errors import BadInput, RecipeMismatch
from calib.fingerprints import hashes
from calib.media import images

DEFAULT_RECIPE = "phash"


@dataclass(frozen=True)
class Recipe:
    """`compute` is None for imported hashes, which calib can compare but not make."""

    name: str
    bits: int
    compute: Callable[[Image.Image], bytes] | None = None
    as_stored: bool = False

    @property
    def hex_digits(self) -> int:
        return -(-self.bits // 4)

    def could_make(self, value: bytes) -> bool:
        # Each half of a phash fills four bytes, but the second half has only 31 bits.
        return self.name != "phash" or value[4] < 0x80

    def check_th(self, th: int) -> None:
        if not 0 <= th <= self.bits:
            raise BadInput(
                f"th={th} is out of range: two {self.name} hashes differ in 0 to {self.bits} bits. "
                "Give a whole number in that range."
            )


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("phash", 63, hashes.phash),
        Recipe("dhash", 64, partial(hashes.dhash, size=8)),
        Recipe("dhash-12", 144, partial(hashes.dhash, size=12)),
        Recipe("dhash-16", 256, partial(hashes.dhash, size=16)),
        Recipe("ahash", 64, hashes.ahash),
        Recipe("plain:dhash", 64, partial(hashes.dhash, size=8), as_stored=True),
    )
}


def imported_recipe(bits: int) -> Recipe:
    """The recipe of hashes that something else made."""
    return Recipe(f"imported-{bits}", bits)


def recipe_named(name: str) -> Recipe:
    spelling = name.strip().lower().removesuffix("-8")
    if spelling in RECIPES:
        return RECIPES[spelling]
    if imported := re.fullmatch(r"imported-([0-9]{1,4})", name.strip().lower()):
        return imported_recipe(int(imported[1]))
    raise BadInput(f"There is no recipe called {name!r}. Choose one of {', '.join(RECIPES)}.")


def hashing_recipe(name: str) -> Recipe:
    """A recipe that can be applied to files."""
    recipe = recipe_named(name)
    if recipe.compute is None:
        raise RecipeMismatch(
            f"{recipe.name} stands for hashes that another program made, so calib cannot compute "
            "them from files. Use the threshold in that program, or import the table again with "
            "--recipe if one of calib's recipes made it."
        )
    return recipe


@dataclass(frozen=True)
class Fingerprint:
    """A picture's SHA-256 `content` id and its perceptual `hash`, which a flat picture lacks."""

    recipe: str
    content: bytes
    hash: bytes | None

    @property
    def hex(self) -> str | None:
        return None if self.hash is None else self.hash.hex()

    def distance(self, other: "Fingerprint") -> int | None:
        """Differing bits: 0 for byte-identical files, otherwise None if either picture is flat."""
        if self.recipe != other.recipe:
            raise RecipeMismatch(
                f"A {self.recipe} hash cannot be compared with a {other.recipe} hash: their bits "
                "mean different things. Fingerprint both files with one recipe."
            )
        if self.content == other.content:
            return 0
        return hamming(self.hash, other.hash)


def hamming(first: bytes | None, second: bytes | None) -> int | None:
    if first is None or second is None:
        return None
    return (int.from_bytes(first) ^ int.from_bytes(second)).bit_count()


def fingerprint(path: str | os.PathLike[str], *, recipe: str = DEFAULT_RECIPE) -> Fingerprint:
    """Fingerprints one picture, exactly as a scan would."""
    chosen = hashing_recipe(recipe)
    assert chosen.compute is not None
    with images.reading(Path(path).expanduser()) as file:
        if chosen.as_stored:
            bits: bytes | None = chosen.compute(images.as_stored(file))
        else:
            image = images.as_seen(file)
            bits = None if images.is_flat(image) else chosen.compute(image)
        file.seek(0)
        content = hashlib.file_digest(file, "sha256").digest()
    return Fingerprint(chosen.name, content, bits)
