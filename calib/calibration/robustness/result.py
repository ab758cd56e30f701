"""Recall for each kind of edit. Edits cannot show false matches, so it recommends nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calib.calibration.histogram import Histogram, histogram_of
from calib.calibration.rates import proportion, rate_text
from calib.calibration.robustness.copies import (
    TRIALS,
)
from calib.collection.collection import Collection
from calib.collection.unread import note_unread
from calib.core.media.kinds import NOUNS
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.recipe import Recipe, without_folder
from calib.core.recipes.registry import hashing_recipe
from calib.core.recipes.suggestions import for_edits
from calib.core.rules.rule import Rule
from calib.errors import BadInput, UnreadableFile
from calib.execution.batch import Job
from calib.plots.charts import recall_by_edit
from calib.plots.style import Axes, Panel, draw, png
from calib.stats.estimates import Estimate
from calib.stats.pair_ranks import item_keys
from calib.store.workspace import output_folder
from calib.text.guidance import suggesting
from calib.text.tables import Table, to_html

# An edit counts as mostly missed below this recall.
_MISSED = 0.5
_INCHES, _PLOTS = (11.2, 4.8), {"image": "robustness.png", "video": "robustness-video.png"}


_EMBEDDED_PICTURES, _FEWEST = 25, 4


@dataclass(frozen=True, eq=False)
class Robustness:
    """The share of edited copies that each threshold finds. `Library.robustness` gives it.

    Attributes
    ----------
    edits
        The names of the edits.
    files
        The number of files that were edited.
    found
        `found[edit, th]` of them still match their copy; for videos, at `cutoff`.
    """

    edits: Sequence[str]
    files: int
    found: NDArray[np.int64]
    recipe: Recipe
    histogram: Histogram
    flags: str  # those that name its kind to a command

    certified = False

    @property
    def cutoff(self) -> float | None:
        """The customary one. Pictures have none."""
        return Rule.customary(self.recipe).cutoff

    @property
    def summary(self) -> str:
        """The result, in words."""
        share = self.found[:, self._usual].sum() / (self.files * len(self.edits))
        return (
            "Edits show what copies need, not which threshold is safe: only labels can show false "
            f"matches. At the customary {Rule.customary(self.recipe).setting}, which is not "
            f"certified, {self.recipe.name} finds {share:.0%} of these edited copies."
        )

    @property
    @suggesting
    def advice(self) -> str:
        """The next step, in words."""
        found = zip(self.edits, self.found[:, self._usual], strict=True)
        missed = [edit for edit, count in found if count < _MISSED * self.files]
        text = f"To find a threshold that is safe, run `calib label{self.flags}`."
        if not missed:
            return text
        remedy = for_edits(self.recipe, missed)
        return f"It misses most copies after: {', '.join(missed)}. {remedy}{text}"

    @property
    def table(self) -> Table:
        scale = self.recipe.metric.scale
        ths = sorted({self._usual // 2, self._usual, scale.radii[0]})
        rows = [
            [edit, *(rate_text(recall, th, counted=True) for th in ths)]
            for edit, recall in zip(self.edits, self._recalls, strict=True)
        ]
        columns = ["Edit", *(f"th={th}" for th in ths)]
        return Table(self._title, columns, rows, None, "Brackets hold 95% intervals.")

    def to_frame(self) -> pd.DataFrame:
        """One row for each edit and `th`."""
        ths = np.arange(self.found.shape[1])
        settings = {"th": ths} | ({"cutoff": self.cutoff} if self.cutoff else {})
        rest = {"files": self.files, "certified": False}
        frames = [
            pd.DataFrame({"edit": edit} | settings | recall.columns("recall") | rest)
            for edit, recall in zip(self.edits, self._recalls, strict=True)
        ]
        return pd.concat(frames, ignore_index=True)

    @property
    def panels(self) -> list[Panel]:
        return [self._plot_recall, self.histogram.panels()[0]]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each edit's recall against `th`, and beside it the library's histogram.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw the first panel on. The default is a new figure, with all
            the panels.

        Examples
        --------
        >>> ax = lib.robustness(sample=2, progress=False).plot()
        """
        return draw(self.panels, ax, self.histogram.library, inches=_INCHES)

    def write_plot(self, folder: Path) -> Path:
        path = output_folder(folder) / _PLOTS[self.recipe.kind]
        path.write_bytes(png(self.panels, inches=_INCHES))
        return path

    def _plot_recall(self, ax: Axes) -> Axes:
        recalls = dict(zip(self.edits, self.found / self.files, strict=True))
        recall_by_edit(ax, recalls, title=self._title, unit=self.recipe.metric.scale.unit)
        return ax

    def _repr_html_(self) -> str:
        return to_html(
            self.summary, self.advice, library=self.histogram.library, tables=[self.table]
        )

    @property
    def _usual(self) -> int:
        return self.recipe.metric.scale.customary

    @property
    def _title(self) -> str:
        noun, at = NOUNS[self.recipe.kind], f", cutoff={self.cutoff:g}" if self.cutoff else ""
        recipe = without_folder(self.recipe.name)
        return f"Edited copies found, of {self.files:,} {noun} ({recipe}{at})"

    @cached_property
    def _recalls(self) -> list[Estimate]:
        return [proportion(own, np.full(own.size, self.files)) for own in self.found]


def try_edits(own: Collection, *, sample: int | None, seed: int, progress: bool) -> Robustness:
    if sample is not None and sample < 1:
        raise BadInput(f"A sample of {sample} files is too few. Give 1 or more, or leave it out.")
    catalog, metric, recipe = own.catalog, own.metric, hashing_recipe(own.recipe.name)
    edits, copies, usual = TRIALS[own.kind]
    if recipe.embedder:
        usual = max(_EMBEDDED_PICTURES // metric.options.transforms, _FEWEST)
    drawn = np.argsort(item_keys(catalog.contents, seed=seed))[: sample or usual]
    paths = [catalog.name(catalog.contents[item]) for item in drawn.tolist()]
    job = Job(catalog.settings.root, [recipe], partial(copies, seed=seed))
    outcomes = dict(job.run(paths, own.executor, "Editing" * progress))
    unread = {path: o.reason for path, o in outcomes.items() if isinstance(o, UnreadableFile)}
    note_unread(unread, len(paths), job.root, "sample")
    if not (tried := [o for o in outcomes.values() if isinstance(o, list) and o[0]]):
        raise BadInput("The sampled videos all open with flat frames. Give a larger `--sample`.")
    ths = range(metric.scale.radii[1] + 1)
    found = np.zeros((len(edits), len(ths)), np.int64)
    lines = [own.matcher.line(own.matcher.customary._replace(th=th)) for th in ths]
    for original, *others in tried:
        for edit, copy in enumerate(others):
            if original and copy:  # the copy is the newer
                older = Fingerprint(recipe.name, b"", original, mtime_ns=0)
                newer = Fingerprint(recipe.name, b"", copy, mtime_ns=1)
                [scores] = own.matcher.scores([older, newer], ths).deciding
                found[edit] += scores >= lines
    return Robustness(tuple(edits), len(tried), found, recipe, histogram_of(own, {}), own.flags)
