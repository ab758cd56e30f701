"""Tries the recipe that an import claims on a sample of its files."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, islice, tee
from pathlib import Path
from statistics import fmean

import numpy as np

from calib.core.media.drives import readable
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import hashing_recipe, recipe_named
from calib.errors import BadInput, RecipeMismatch, tell, warn
from calib.execution.batch import fingerprint_files
from calib.execution.executor import Executor
from calib.store.imports import Imported
from calib.text.commands import FOLDER, command, option
from calib.text.wording import count_of

_SAMPLE_SIZES = {"image": 40, "video": 6}
# A few files may have been edited since they were hashed.
_LEAST_AGREEMENT = 0.9
# The recipes to try when the claimed one does not fit.
_USUAL_RECIPES = (
    *("phash", "dhash", "ahash", "plain:dhash", "dhash-12", "dhash-16"),
    *(f"imagehash:{method}hash{size}" for method in "pdaw" for size in ("", "-16")),
    *(f"imagededup:{method}hash" for method in "pda"),
)


def require_claimed_recipe(
    name: str, imported: Imported, *, table: Path, root: Path, executor: Executor
) -> None:
    """Refuses a recipe that does not give the table's hashes for the files under `root`."""
    if recipe_named(name).compute is None:  # it states only the number of bits
        return
    on_trust = f"calib takes it on trust that {name} made the hashes in {table}."
    try:
        recipe = hashing_recipe(name)
    except BadInput as lacking_extra:
        tell(f"{on_trust} {lacking_extra}")
        return
    sample = _sample(imported, recipe, root)
    agreements = _agreements([recipe], sample, root=root, executor=executor).get(recipe.name)
    if not agreements:
        tell(f"{on_trust} It found no file under {root} to try the recipe on.")
        return
    differing = sorted(path for path, agreement in agreements.items() if agreement < 1)
    share = fmean(agreements.values())
    if share < _LEAST_AGREEMENT:
        fitting = _fitting_recipe(recipe, sample, root=root, executor=executor)
        remedy = f"{fitting} does give them, so import with {option('recipe', fitting)}."
        if fitting is None:
            remedy = (
                f"Import the table without {option('recipe')} to calibrate its hashes as they are, "
                f"or run {command('scan', FOLDER)} to hash the files afresh."
            )
        raise RecipeMismatch(
            f"{table} was not made by {recipe.name} from the files in {root}, so nothing was "
            f"changed: that recipe gives {share:.0%} of the hashes of "
            f"{count_of(len(agreements), 'file')} that it was tried on, and differs for "
            f"{differing[0]}. {remedy}"
        )
    if differing:
        warn(
            f"{recipe.name} gives other hashes than {table} for {len(differing)} of the "
            f"{len(agreements)} files that it was tried on, such as {differing[0]}. They may have "
            "changed since; if not, the table was made in a slightly different way."
        )


def _sample(imported: Imported, recipe: Recipe, root: Path) -> dict[str, bytes]:
    """Pick some files of the recipe's kind that are there, each with its imported hash."""
    hashes = {
        imported.library_paths.get(path, path): value
        for path, value in imported.hashes.items()
        if value and imported.kinds.get(path, "image") == recipe.kind
    }
    paths = list(hashes)
    order = np.random.default_rng(0).permutation(len(paths))
    shuffled, to_seek = tee(paths[place] for place in order)
    present = compress(shuffled, readable(root, to_seek))
    return {path: hashes[path] for path in islice(present, _SAMPLE_SIZES[recipe.kind])}


def _agreements(
    recipes: Sequence[Recipe], sample: dict[str, bytes], *, root: Path, executor: Executor
) -> dict[str, dict[str, float]]:
    """Return, by recipe and path, the share of a file's imported hashes that a recipe gives.

    A file that is flat or cannot be read is left out.
    """
    named = {recipe.name: recipe for recipe in recipes}
    agreements = defaultdict[str, dict[str, float]](dict)
    outcomes = fingerprint_files(root, list(sample), recipes, executor=executor, progress=True)
    for path, outcome in outcomes:
        for new in outcome if isinstance(outcome, list) else ():
            if new.hash:
                agreements[new.recipe][path] = named[new.recipe].agreement(sample[path], new.hash)
    return agreements


def _fitting_recipe(
    claimed: Recipe, sample: dict[str, bytes], *, root: Path, executor: Executor
) -> str | None:
    """Find one of the usual recipes for pictures that gives the sample's hashes."""
    others = [
        recipe
        for recipe in map(recipe_named, _USUAL_RECIPES)
        if recipe.kind == claimed.kind
        and recipe.name != claimed.name
        and len(recipe.used_bits) == len(claimed.used_bits)
    ]
    if not others:
        return None
    agreements = _agreements(others, sample, root=root, executor=executor)
    shares = {name: fmean(by_path.values()) for name, by_path in agreements.items()}
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= _LEAST_AGREEMENT else None
