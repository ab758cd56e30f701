"""Recall for each kind of edit. Edits cannot show false matches, so it recommends nothing."""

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
from calib.analyses.histogram import Histogram
from calib.analyses.tuning.labelled import proportion
from calib.analyses.video_histogram import VideoHistogram
from calib.recipes.registry import Recipe, without_folder
from calib.recipes.video.recipes import VideoRecipe
from calib.search.grid import Setting
from calib.search.transforms import split_options
from calib.stats.estimates import Estimate
from calib.store.workspace import output_folder
from calib.text import wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# An edit counts as mostly missed below this recall.
_MISSED = 0.5
_INCHES = (11.2, 4.8)
_OPTIONS = {"mirror": "mirror", "turn": "turns", "border": "borders"}


@dataclass(frozen=True, eq=False)
class Robustness:
    """Of the `files` that were edited, `found[edit, th]` still match their copy.

    For videos, that is at `cutoff`.
    """

    edits: Sequence[str]
    files: int
    found: NDArray[np.int64]
    recipe: Recipe | VideoRecipe
    histogram: Histogram | VideoHistogram
    cutoff: float | None

    certified = False

    @property
    def summary(self) -> str:
        share = self.found[:, self._usual].sum() / (self.files * len(self.edits))
        return (
            "Edits show what copies need, not which threshold is safe: only labels can show false "
            f"matches. At the customary {Setting(self._usual, self.cutoff)}, which is not "
            f"certified, {self.recipe.name} finds {share:.0%} of these edited copies."
        )

    @property
    def advice(self) -> str:
        is_video = self.cutoff is not None
        missed = [
            e
            for e, n in zip(self.edits, self.found[:, self._usual], strict=True)
            if n < _MISSED * self.files
        ]
        text = f"To find a threshold that is safe, run `calib label{' --kind video' * is_video}`."
        if not missed:
            return text
        return f"It misses most copies after: {', '.join(missed)}. {self._remedy(missed)}{text}"

    @property
    def table(self) -> wording.Table:
        scale = self.recipe.scale
        ths = sorted({self._usual // 2, self._usual, scale.radii[0]})
        rows = [
            [edit, *(wording.rate_text(recall, th, counted=True) for th in ths)]
            for edit, recall in zip(self.edits, self._recalls, strict=True)
        ]
        columns = ["Edit", *(f"th={th}" for th in ths)]
        return wording.Table(self._title, columns, rows, None, "Brackets hold 95% intervals.")

    def to_frame(self) -> pd.DataFrame:
        """One row for each edit and `th`."""
        ths = np.arange(self.found.shape[1])
        frames = [
            pd.DataFrame(
                {"edit": edit, "th": ths}
                | ({} if self.cutoff is None else {"cutoff": self.cutoff})
                | recall.columns("recall")
                | {"files": self.files, "certified": False}
            )
            for edit, recall in zip(self.edits, self._recalls, strict=True)
        ]
        return pd.concat(frames, ignore_index=True)

    @property
    def panels(self) -> list[plots.Panel]:
        return [self._plot_recall, self.histogram.panels()[0]]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Recall against `th`. On a figure of its own, the library's histogram goes beside it."""
        return plots.draw(self.panels, ax, inches=_INCHES)

    def write_plot(self, folder: Path) -> Path:
        path = output_folder(folder) / f"robustness{'-video' * (self.cutoff is not None)}.png"
        path.write_bytes(plots.png(self.panels, inches=_INCHES))
        return path

    def _plot_recall(self, ax: Axes) -> Axes:
        recalls = dict(zip(self.edits, self.found / self.files, strict=True))
        plots.recall_by_edit(ax, recalls, title=self._title, unit=self.recipe.scale.unit)
        return ax

    def _repr_html_(self) -> str:
        return wording.verdict_html(self.summary, self.advice) + self.table.to_html()

    @property
    def _usual(self) -> int:
        return self.recipe.scale.customary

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
    def _title(self) -> str:
        noun, at = (
            ("pictures", "") if self.cutoff is None else ("videos", f", cutoff={self.cutoff:g}")
        )
        recipe = without_folder(self.recipe.name)
        return f"Edited copies found, of {self.files:,} {noun} ({recipe}{at})"

    @cached_property
    def _recalls(self) -> list[Estimate]:
        return [proportion(own, np.full(own.size, self.files)) for own in self.found]
