"""Keeps hashes from old decoders apart from those of new ones."""

from collections.abc import Sequence

from calib.errors import RecipeMismatch, warn
from calib.recipes.recipe import Recipe
from calib.recipes.registry import hashing_recipe
from calib.recipes.signatures import differences, signature
from calib.store import updates
from calib.store.catalog import Catalog
from calib.store.database import Database
from calib.store.updates import Signing


def signings(database: Database, recipes: Sequence[Recipe]) -> list[Signing]:
    """Each recipe's signature, and whether the store's hashes were made otherwise."""
    stored, result = updates.read_signed(database) if database.exists() else {}, []
    for recipe in recipes:
        now = signature(recipe)
        then = stored.get(recipe.name, now)
        # Hashes that were stored without a signature date from an older calib.
        changed = differences(then, now, versions=True) if then else "calib"
        if changed:
            warn(
                f"{recipe.name} may no longer give the stored bits (what changed: {changed}), so "
                "the files are hashed again. Their labels are kept."
            )
        result.append(Signing(recipe.name, now, bool(changed)))
    return result


def require_current(catalog: Catalog, recipe: str) -> None:
    """Refuses to set a new hash beside the stored ones, if the two would not compare."""
    if not (then := catalog.signatures.get(recipe)):
        return
    now = signature(hashing_recipe(recipe))
    remedy = "`calib scan` hashes the library again, and keeps the labels."
    if changed := differences(then, now):
        raise RecipeMismatch(
            f"{recipe} no longer gives the bits that the library holds (what changed: {changed}). "
            + remedy
        )
    if changed := differences(then, now, versions=True):
        warn(f"The library was hashed with another version of {changed}. {remedy}")
