"""Tries the edits on a sample of a collection's files."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.analyses.robustness.copies import PICTURE_EDITS, VIDEO_EDITS, PictureTrial, VideoTrial
from calib.analyses.robustness.result import Robustness
from calib.collection.pictures import Pictures
from calib.collection.snapshot import Collection
from calib.collection.videos import Videos
from calib.errors import BadInput, UnreadableFile, warn
from calib.execution.processes import run_isolated
from calib.recipes.batch import DEFAULT_TIMEOUT, readings
from calib.recipes.registry import hashing_recipe
from calib.recipes.video.recipes import hashing_video_recipe
from calib.search.grid import CUSTOMARY_CUTOFF
from calib.search.video.similarity import VideoFrames
from calib.stats.pair_ranks import item_keys

# Each takes about a minute or less, on two cores.
_PICTURES, _EMBEDDED_PICTURES, _VIDEOS, _FEWEST = 100, 25, 12, 4


def measure(collection: Collection, *, sample: int | None, seed: int, progress: bool) -> Robustness:
    if sample is not None and sample < 1:
        raise BadInput(f"A sample of {sample} files is too few. Give 1 or more, or leave it out.")
    if isinstance(collection, Videos):
        return _of_videos(collection, sample or _VIDEOS, seed, progress)
    embedded = max(_EMBEDDED_PICTURES // collection.recipe.options.views, _FEWEST)
    usual = embedded if collection.recipe.embedder else _PICTURES
    return _of_pictures(collection, sample or usual, seed, progress)


def _of_pictures(collection: Pictures, sample: int, seed: int, progress: bool) -> Robustness:
    recipe = hashing_recipe(collection.recipe.name)
    trial = PictureTrial(collection.catalog.settings.root, recipe, seed)
    distances = np.array(_tried(collection, trial, sample, seed, progress), float)  # None is NaN
    ths = np.arange(recipe.scale.radii[1] + 1)
    found = (distances[:, :, None] <= ths).sum(axis=0)
    return Robustness(
        tuple(PICTURE_EDITS), len(distances), found, recipe, collection.histogram({}), None
    )


def _of_videos(collection: Videos, sample: int, seed: int, progress: bool) -> Robustness:
    recipe = hashing_video_recipe(collection.recipe.name)
    trial = VideoTrial(collection.catalog.settings.root, recipe, seed)
    ths = range(recipe.scale.radii[1] + 1)

    def found(original: bytes, copy: bytes | None) -> NDArray[np.bool_]:
        if copy is None:
            return np.zeros(len(ths), np.bool_)
        reels = VideoFrames.of(recipe, [original, copy], [0, 1])  # the copy is the newer
        return np.asarray(
            reels.compare([0, 1], ths, collection.direction).similarity[0] >= CUSTOMARY_CUTOFF
        )

    tried = [own for own in _tried(collection, trial, sample, seed, progress) if own[0]]
    if not tried:
        raise BadInput("The sampled videos all open with flat frames. Give a larger --sample.")
    table = np.array([[found(original, copy) for copy in copies] for original, *copies in tried])
    return Robustness(
        VIDEO_EDITS,
        len(table),
        table.sum(axis=0),
        recipe,
        collection.histogram({}),
        CUSTOMARY_CUTOFF,
    )


def _tried(
    collection: Collection, trial: Callable[..., Any], sample: int, seed: int, progress: bool
) -> list[Any]:
    catalog = collection.catalog
    drawn = np.argsort(item_keys(catalog.contents, seed=seed))[:sample]
    paths = [catalog.name(catalog.contents[item]) for item in drawn.tolist()]
    results = run_isolated(trial, paths, workers=None, timeout=DEFAULT_TIMEOUT)
    outcomes = dict(readings(results, total=progress * len(paths), doing="Editing"))
    if unread := {p: own.reason for p, own in outcomes.items() if isinstance(own, UnreadableFile)}:
        path, reason = min(unread.items())
        if len(unread) > len(paths) / 2:
            raise BadInput(
                f"Most of the sample cannot be edited, such as {catalog.settings.root / path}: "
                f"{reason}. Check that the files are there, and scan again."
            )
        warn(f"The sample leaves out {len(unread):,} of its files, such as {path}: {reason}.")
    return [outcomes[path] for path in paths if path not in unread]
