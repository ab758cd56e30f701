"""Fingerprints a file from outside as a library's own were, to look it up or to add it."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from calib.collection import drift
from calib.core.media.kinds import KINDS, Kind
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.hash_values import bits_of_frames
from calib.core.recipes.inputs import Input, fingerprint_of, is_bare_hash, is_frame_list
from calib.core.recipes.recipe import USUAL_BITS, Recipe, maker_of
from calib.core.recipes.registry import DEFAULT_RECIPES, hashing_recipe, recipe_named
from calib.errors import BadInput, UnexpectedKind
from calib.store.catalog import Catalog

# The recipes that an import gives a kind of which it has no files.
_STAND_INS = {"imported", "frames", "dense"}


class Uploads:
    """Needs only the `catalog`'s settings. `holds` says whether the library has a kind of file.

    Where an imported library has neither files nor a recipe of a kind, the upload decides: a file
    gets the default recipe, and hashes count as another program's.
    """

    def __init__(self, catalog: Catalog, holds: Callable[[Kind], bool]) -> None:
        self._catalog = catalog
        self._holds = holds

    def fingerprint(self, given: Input) -> Fingerprint:
        """Fingerprint an upload. Refuse it if it would not compare with the library's files."""
        of_hashes, of_frames = self._recipes_of_hashes(given)
        make = partial(fingerprint_of, given, of_hashes, of_frames=of_frames)
        try:
            made = make(self._first_choice)
        except UnexpectedKind:
            tried = {recipe.kind for recipe in self._first_choice()}
            made = make(partial(self._for_files, [kind for kind in KINDS if kind not in tried]))
        if made.content:  # calib has hashed it
            drift.require_current(self._catalog, made.recipe)
        return made

    def _is_undecided(self, kind: Kind) -> bool:
        catalog = self._catalog
        is_stand_in = maker_of(catalog.recipes[kind].name) in _STAND_INS
        return catalog.settings.imported and is_stand_in and not self._holds(kind)

    def _recipes_of_hashes(self, given: Any) -> tuple[Recipe, Recipe]:
        """The recipes that a bare hash, and a list of frame hashes, are taken to be of."""
        for_pictures, for_videos = (self._catalog.recipes[kind] for kind in KINDS)
        if is_frame_list(given) and len(given) and self._is_undecided(for_videos.kind):
            for_videos = recipe_named(f"frames-{_bits_of(given, for_videos)}")
        elif is_bare_hash(given, USUAL_BITS) and self._is_undecided(for_pictures.kind):
            for_pictures = recipe_named(f"imported-{_bits_of([given], for_pictures)}")
        elif _is_embedding(given) and self._is_undecided(for_pictures.kind):
            for_pictures = recipe_named(f"embeddings-{given.size}")
        return for_pictures, for_videos

    def _first_choice(self) -> list[Recipe]:
        """The recipes to try on a file first.

        Another tool's recipe takes an animation for a picture, so an imported library begins with
        just the kinds that it holds.
        """
        if not self._catalog.settings.imported:
            return self._for_files(KINDS)
        recipes = self._catalog.recipes
        held = [kind for kind in KINDS if self._holds(kind) and recipes[kind].compute]
        able = [kind for kind in KINDS if self._is_undecided(kind) or recipes[kind].compute]
        return self._for_files(held or able or KINDS)

    def _for_files(self, kinds: Sequence[Kind]) -> list[Recipe]:
        """The recipes of those kinds. One that calib cannot compute raises."""
        catalog = self._catalog
        names = [
            DEFAULT_RECIPES[kind] if self._is_undecided(kind) else catalog.recipes[kind].name
            for kind in kinds
        ]
        recipes = list(map(hashing_recipe, names))
        # An imported library has no verified rule for pictures, and so no use for their pixels.
        return recipes if catalog.settings.imported else list(map(Recipe.for_any_rule, recipes))


def name_of(given: Input) -> str | None:
    """The path or string that an upload was given as, if any."""
    return os.fspath(given) if isinstance(given, str | os.PathLike) else None


def _is_embedding(given: object) -> bool:
    return isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind == "f"


def _bits_of(hashes: Any, stand_in: Recipe) -> int:
    """The length of some hashes. Whole numbers do not show theirs, and so keep the recipe's."""
    if isinstance(hashes[0], int):
        return stand_in.metric.bits
    try:
        return bits_of_frames(list(hashes))
    except ValueError as error:
        raise BadInput(f"Those hashes cannot be read: {error}.") from error
