"""Keeps hashes from old decoders apart from those of new ones."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from calib.errors import RecipeMismatch, warn
from calib.execution.processes import run_isolated
from calib.media.walk import Kind
from calib.recipes.batch import Attempt
from calib.recipes.files import Fingerprint
from calib.recipes.registry import Recipe
from calib.recipes.signatures import differences, recipe_of, signature
from calib.recipes.video.recipes import VideoRecipe
from calib.store.catalog import Catalog, File, read_catalog
from calib.store.database import Database
from calib.store.schema import DECODE_AGAIN
from calib.store.updates import Signing, read_signed

# The pictures of each format that are hashed again, to check a store that has no signature.
_TRIED_PICTURES = 20


def signings(
    database: Database, root: Path, recipes: Sequence[Recipe | VideoRecipe], *, timeout: float
) -> list[Signing]:
    """Each recipe's signature, and whether the store's hashes were made otherwise."""
    stored = read_signed(database) if database.exists() else {}
    result = []
    for recipe in recipes:
        now = signature(recipe)
        if (then := stored.get(recipe.name, now)) is None:
            changed = _changed_formats(read_catalog(database, recipe), root, recipe, timeout)
        else:
            changed = differences(then, now, versions=True)
        if changed:
            warn(
                f"{recipe.name} may no longer give the stored bits (what changed: {changed}), so "
                "the files are hashed again. Their labels are kept."
            )
        result.append(Signing(recipe.name, now, bool(changed)))
    return result


def require_current(catalog: Catalog, kind: Kind, recipe: str) -> None:
    """Refuses to set a new hash beside the stored ones, if the two would not compare."""
    if (then := catalog.signatures.get(recipe)) is None:
        return
    now = signature(recipe_of(kind, recipe))
    remedy = f"`calib scan` on {catalog.settings.root} hashes it again, and keeps the labels."
    if changed := differences(then, now):
        raise RecipeMismatch(
            f"{recipe} no longer gives the bits that the library holds (what changed: {changed}). "
            + remedy
        )
    if changed := differences(then, now, versions=True):
        warn(f"The library was hashed with another version of {changed}. {remedy}")


def _changed_formats(
    catalog: Catalog, root: Path, recipe: Recipe | VideoRecipe, timeout: float
) -> str:
    """By hashing a few files of each format again."""
    formats: dict[str, list[File]] = defaultdict(list)
    for file in catalog.of_kind("image" if isinstance(recipe, Recipe) else "video").files:
        if file.hash and file.ctime_ns != DECODE_AGAIN:
            formats[_format(file.path)].append(file)
    if isinstance(recipe, Recipe):
        attempt = Attempt(root, recipe, None, {})
        tried = [f for own in formats.values() for f in own[:: -(-len(own) // _TRIED_PICTURES)]]
    else:
        attempt = Attempt(root, None, recipe.name, {})
        tried = [min(own, key=lambda file: file.size) for own in formats.values()]
    results = run_isolated(attempt, [file.path for file in tried], workers=None, timeout=timeout)
    changed = {
        _format(path)
        for path, new in results
        if isinstance(new, Fingerprint) and catalog.items.get(new.content, new.hash) != new.hash
    }
    return ", ".join(sorted(changed))


def _format(path: str) -> str:
    return PurePosixPath(path).suffix.lower().removeprefix(".")
