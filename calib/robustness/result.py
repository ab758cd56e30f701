"""Recall for each kind of edit, and a first threshold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calib import plots
from calib.calibration import wording
from calib.calibration.estimates import Estimate
from calib.calibration.labelled import proportion
from calib.calibration.strata import FEW_PAIRS
from calib.fingerprints.options import split_options
from calib.fingerprints.recipes import Recipe, without_folder
from calib.fingerprints.video_recipes import VideoRecipe
from calib.pairs.grid import Setting
from calib.pairs.histogram import Histogram
from calib.pairs.video_histogram import VideoHistogram
from calib.storage.workspace import output_folder

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The first threshold is the lowest that finds this share of what the loosest safe-looking one does.
_ENOUGH = 0.98
# An edit counts as mostly missed below this recall.
_MISSED = 0.5
_INCHES = (11.2, 4.8)
_OPTIONS = {"mirror": "mirror", "turn": "turns", "border": "borders"}


@dataclass(frozen=True, eq=False)
class Robustness:
    """Of the `files` that were edited, `found[edit, th]` still match their copy.

    For videos, that is at `cutoff`. `th` is a first threshold, and is never certified.
    """

    edits: Sequence[str]
    files: int
    found: NDArray[np.int64]
    recipe: Recipe | VideoRecipe
    histogram: Histogram | VideoHistogram
    cutoff: float | None

    certified = False

    @cached_property
    def th(self) -> int:
        copies = self.found.sum(axis=0)
        steps = np.array(self.recipe.scale.ths(self._limit))
        return int(steps[np.argmax(copies[steps] >= _ENOUGH * copies[steps[-1]])])

    @property
    def summary(self) -> str:
        share = self.found[:, self.th].sum() / (self.files * len(self.edits))
        text = (
            f"A first threshold for {self.recipe.name}, not certified: {self._setting}. It finds "
            f"{share:.0%} of these edited copies"
        )
        if isinstance(self.histogram, Histogram):
            text += (
                f", and matches {self.histogram.counts[: self.th + 1].sum():,} pairs in the library"
            )
        return f"{text}. Only labels can show how many of its matches are false."

    @property
    def advice(self) -> str:
        is_video = self.cutoff is not None
        missed = [
            e
            for e, n in zip(self.edits, self.found[:, self.th], strict=True)
            if n < _MISSED * self.files
        ]
        text = f"`calib label{' --kind video' * is_video}` measures its precision."
        if not missed:
            return text
        return f"It misses most copies after: {', '.join(missed)}. {self._remedy(missed)}{text}"

    @property
    def table(self) -> wording.Table:
        scale = self.recipe.scale
        ths = sorted({scale.customary // 2, scale.customary, scale.radii[0], self.th})
        rows = [
            [edit, *(wording.rate_text(recall, th, counted=True) for th in ths)]
            for edit, recall in zip(self.edits, self._recalls, strict=True)
        ]
        columns = ["Edit", *(f"{'* ' * (th == self.th)}th={th}" for th in ths)]
        note = "* is the first threshold. Brackets hold 95% intervals."
        return wording.Table(self._title, columns, rows, None, note)

    def to_frame(self) -> pd.DataFrame:
        """One row for each edit and `th`. `first` marks the first threshold."""
        ths = np.arange(self.found.shape[1])
        frames = [
            pd.DataFrame(
                {"edit": edit, "th": ths}
                | ({} if self.cutoff is None else {"cutoff": self.cutoff})
                | recall.columns("recall")
                | {"files": self.files, "first": ths == self.th, "certified": False}
            )
            for edit, recall in zip(self.edits, self._recalls, strict=True)
        ]
        return pd.concat(frames, ignore_index=True)

    @property
    def panels(self) -> list[plots.Panel]:
        return [self._plot_recall, self.histogram.panels(self.th)[0]]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Recall against `th`. On a figure of its own, the library's histogram goes beside it."""
        return plots.draw(self.panels, ax, inches=_INCHES)

    def write_plot(self, folder: Path) -> Path:
        path = output_folder(folder) / f"robustness{'-video' * (self.cutoff is not None)}.png"
        path.write_bytes(plots.png(self.panels, inches=_INCHES))
        return path

    def _plot_recall(self, ax: Axes) -> Axes:
        recalls = dict(zip(self.edits, self.found / self.files, strict=True))
        plots.recall_by_edit(
            ax, recalls, th=self.th, title=self._title, unit=self.recipe.scale.unit
        )
        return ax

    def _repr_html_(self) -> str:
        return wording.verdict_html(self.summary, self.advice) + self.table.to_html()

    @property
    def _limit(self) -> int:
        """The valley; or the customary th, while it matches fewer pairs than there are pictures."""
        scale, histogram = self.recipe.scale, self.histogram
        if not isinstance(histogram, Histogram):
            return scale.customary
        if histogram.valley is not None:
            return min(histogram.valley, scale.radii[0])
        pairs = histogram.counts.cumsum()[: min(scale.customary, scale.radii[0]) + 1]
        return max(int((pairs <= max(histogram.pictures, FEW_PAIRS)).sum()) - 1, 1)

    def _remedy(self, missed: Sequence[str]) -> str:
        recipe, is_video = self.recipe, self.cutoff is not None
        own, options = split_options(recipe.name)
        wanted = [_OPTIONS[edit] for edit in missed if edit in _OPTIONS]
        options = options._replace(**dict.fromkeys(wanted, True))
        if isinstance(recipe, VideoRecipe):
            own = own if recipe.method == "dense" else "dense"
            options = options._replace(audio=options.audio or "crop" in missed)
        elif recipe.as_stored:
            own = "phash"
        names = [f"{own}{options}"]
        if not is_video and {"crop", "tilt"} & set(missed):
            names.append("embed+verify")
        flag = "--video-recipe" if is_video else "--recipe"
        ways = [f"`{flag} {name}`" for name in names if name != recipe.name]
        return f"To find more, scan with {' or '.join(ways)}. " * bool(ways)

    @property
    def _setting(self) -> Setting:
        return Setting(self.th, self.cutoff)

    @property
    def _title(self) -> str:
        noun, at = (
            ("pictures", "") if self.cutoff is None else ("videos", f", cutoff={self.cutoff:g}")
        )
        recipe = without_folder(self.recipe.name)
        return f"Edited copies found, of {self.files:,} {noun} ({recipe}{at})"

    @cached_property
    def _recalls(self) -> list[Estimate]:
        return [proportion(own, np.full(own.size, self.files)) for own in self.found]
