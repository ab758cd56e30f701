"""Keeps hashes from old decoders apart from those of new ones."""

from collections.abc import Sequence

from calib.core.media.misreadings import was_misread
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import hashing_recipe
from calib.core.recipes.signatures import CORRECTIONS, differences, signature
from calib.errors import RecipeMismatch, warn
from calib.store import updates
from calib.store.catalog import Catalog, read_catalog
from calib.store.database import Database
from calib.store.updates import SignatureUpdate
from calib.text.commands import command
from calib.text.progress import progress
from calib.text.wording import count_of


def signature_updates(database: Database, recipes: Sequence[Recipe]) -> list[SignatureUpdate]:
    """Give each recipe's signature, and say whether the store's hashes were made otherwise."""
    stored = updates.read_signed(database) if database.exists() else {}
    result = []
    for recipe in recipes:
        now = signature(recipe)
        then = stored.get(recipe.name, now)
        if f"{then} {CORRECTIONS}" == now:
            result.append(_without_misread(database, recipe, now))
            continue
        # Hashes that were stored without a signature date from an older calib.
        changed = differences(then, now, versions=True) if then else "calib"
        if changed:
            warn(
                f"{recipe.name} may no longer give the stored bits (what changed: {changed}), so "
                "the files are hashed again. Their labels are kept."
            )
        result.append(SignatureUpdate(recipe.name, now, outdated=bool(changed)))
    return result


def _without_misread(database: Database, recipe: Recipe, now: str) -> SignatureUpdate:
    """Keep the fingerprints of the files that an older calib read as this one does."""
    catalog = read_catalog(database)
    stored = updates.read_fingerprinted(database, recipe.name)
    files = [file for file in catalog.files if file.content in stored]
    kept: set[bytes] = set()
    misread: dict[bytes | None, str] = {}
    with progress("Looking for files that were misread", len(files)) as bar:
        for file in files:
            path = catalog.settings.root / file.path
            if was_misread(path, size=file.size, mtime_ns=file.mtime_ns):
                misread[file.content] = file.path
            elif file.content:
                kept.add(file.content)
            bar.update()
    kept.difference_update(misread)
    if misread:
        warn(
            f"An older calib may have misread {count_of(len(misread), 'file')}, such as "
            f"{min(misread.values())}, so this scan makes their {recipe.name} hashes again. Their "
            "labels are kept."
        )
    return SignatureUpdate(recipe.name, now, outdated=kept != stored, kept=frozenset(kept))


def require_current(catalog: Catalog, recipe: str) -> None:
    """Refuses to set a new hash beside the stored ones, if the two would not compare."""
    then = catalog.signatures.get(recipe)
    if not then:
        return
    now = signature(hashing_recipe(recipe))
    remedy = f"{command('scan')} hashes the library again, and keeps the labels."
    if changed := differences(then, now):
        raise RecipeMismatch(
            f"{recipe} no longer gives the bits that the library holds (what changed: {changed}). "
            + remedy
        )
    if changed := differences(then, now, versions=True):
        warn(f"The library was hashed with another version of {changed}. {remedy}")
