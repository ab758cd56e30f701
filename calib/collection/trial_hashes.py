"""Adds the hashes of recipes that a library is trying, beside those of its own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from calib.collection import drift
from calib.collection.snapshot import Collection
from calib.collection.verifying import verify_pairs
from calib.errors import BadInput, UnreadableFile, warn
from calib.execution.processes import run_isolated
from calib.recipes.batch import DEFAULT_TIMEOUT, readings
from calib.recipes.files import Fingerprint, fingerprints
from calib.recipes.registry import Recipe
from calib.recipes.video.recipes import VideoRecipe
from calib.store import updates
from calib.store.batches import batched
from calib.store.database import Database


@dataclass(frozen=True)
class _Attempt:
    root: Path
    recipes: Sequence[Recipe | VideoRecipe]

    def __call__(
        self, task: tuple[str, list[int]], alive: Callable[[], None]
    ) -> list[Fingerprint] | UnreadableFile:
        try:
            return fingerprints(self.root / task[0], [self.recipes[k] for k in task[1]], alive)
        except UnreadableFile as error:
            return error


def hash_lacking(
    database: Database,
    collection: Collection,
    recipes: Sequence[Recipe | VideoRecipe],
    *,
    progress: bool,
) -> set[bytes]:
    """Returns the contents that could not be read, which no recipe is then judged on."""
    catalog, root = collection.catalog, collection.catalog.settings.root
    others = [recipe for recipe in recipes if recipe.name != collection.recipe.name]
    verified = [r for r in others if isinstance(r, Recipe) and r.options.verify]
    for recipe in verified:
        recipe.require_room(len(catalog.paths))
    signings = drift.signings(database, root, others, timeout=DEFAULT_TIMEOUT)
    if any(catalog.signatures.get(signing.recipe) != signing.signature for signing in signings):
        updates.save_fingerprints(database, [], signings)
    lacking = defaultdict(list)
    for place, other in enumerate(others):
        for content in catalog.paths.keys() - updates.read_fingerprinted(database, other.name):
            lacking[content].append(place)
    contents = {catalog.name(content): content for content in lacking}
    tasks = [(path, lacking[contents[path]]) for path in sorted(contents)]
    results = run_isolated(_Attempt(root, others), tasks, workers=None, timeout=DEFAULT_TIMEOUT)
    unread: dict[str, str] = {}
    with closing(results), batched(partial(updates.save_fingerprints, database)) as save:
        named = ((path, result) for (path, _), result in results)
        for path, outcome in readings(named, total=progress * len(tasks)):
            if isinstance(outcome, UnreadableFile):
                unread[path] = outcome.reason
            elif any(new.content != contents[path] for new in outcome):
                unread[path] = "it has changed since the scan"
            else:
                for new in outcome:
                    save(new)
    if unread:
        path, reason = min(unread.items())
        if len(unread) > len(catalog.paths) / 2:
            raise BadInput(
                f"Most files cannot be read, such as {root / path}: {reason}. Scan again."
            )
        warn(f"The comparison leaves out {len(unread):,} of the files, such as {path}: {reason}.")
    for recipe in verified:
        verify_pairs(database, recipe, progress=progress)
    return {contents[path] for path in unread}
