"""Adds the hashes of recipes that a library is trying, beside those of its own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from calib import drift
from calib.errors import BadInput, UnreadableFile, warn
from calib.fingerprints.files import Fingerprint, fingerprints
from calib.fingerprints.recipes import Recipe
from calib.fingerprints.scan import DEFAULT_TIMEOUT, readings
from calib.fingerprints.video_recipes import VideoRecipe
from calib.fingerprints.workers import run_isolated
from calib.shelves import Shelf
from calib.storage import updates
from calib.storage.batches import batched
from calib.storage.database import Database
from calib.verifying import verify_pairs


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
    database: Database, shelf: Shelf, recipes: Sequence[Recipe | VideoRecipe], *, progress: bool
) -> set[bytes]:
    """Returns the contents that could not be read, which no recipe is then judged on."""
    catalog, root = shelf.catalog, shelf.catalog.settings.root
    others = [recipe for recipe in recipes if recipe.name != shelf.recipe.name]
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
