"""The widget with sliders for `th` and `cutoff`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from calib import plots
from calib.calibration.sweep_tables import rate_texts
from calib.examples import Examples
from calib.media.names import printable
from calib.media.previews import inline
from calib.pairs.grid import Setting
from calib.pairs.histogram import Histogram
from calib.shelves import Shelves
from calib.tuning import Tuning
from calib.views.gallery import Json
from calib.views.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AT_LINE = 12


class Explorer(View):
    """Every figure and chart is sent at the start, so a slider never waits for Python.

    Videos have no `histogram`: theirs changes with `th`, and comes from the sweep.
    """

    def __init__(
        self,
        tuning: Tuning,
        histogram: Histogram | None,
        examples: Examples,
        shelves: Shelves,
        export: Callable[[Setting], tuple[Path, bool]],
    ) -> None:
        super().__init__("explorer", [self.state, self.examples, self.export], shelves)
        self._tuning, self._examples, self._export = tuning, examples, export
        self._grid = grid = tuning.rates.grid
        counts = [partial(self._plot_similarities, step) for step in range(len(grid.ths))]
        rates = [partial(tuning.plot_rates, cutoff=cutoff) for cutoff in grid.cutoffs or [None]]
        self._histograms = [_chart(panel) for panel in ([histogram.plot] if histogram else counts)]
        self._curves = [_chart(panel) for panel in rates]

    def state(self) -> Json:
        tuning, grid = self._tuning, self._grid
        return {
            "summary": tuning.summary,
            "advice": "" if tuning.certified else tuning.advice,
            "ths": grid.ths,
            "cutoffs": grid.cutoffs,
            "start": tuning.shown_setting,
            "recommended": tuning.setting,
            "certified": tuning.certified,
            "extent": grid.extent,
            "settings": [self._figures(setting) for setting in range(len(grid.settings))],
            "histograms": self._histograms,
            "curves": self._curves,
        }

    def examples(self, setting: int) -> Json:
        lists = *self._examples.at_line(setting, count=_AT_LINE), *self._examples.misjudged(setting)
        return {
            name: [self.gallery.card(example) for example in examples]
            for name, examples in zip(("inside", "outside", "false", "missed"), lists, strict=True)
        }

    def export(self, setting: int) -> str:
        path, certified = self._export(chosen := self._grid.settings[setting])
        return printable(f"Wrote {chosen}, {'' if certified else 'not '}certified, to {path}")

    def __repr__(self) -> str:
        return f"<Explorer: {self._tuning.summary}>"

    def _figures(self, setting: int) -> Json:
        rates, spread = self._tuning.rates, self._tuning.spread
        assert spread is not None
        precision, recall = rate_texts(rates, setting)
        return {
            "name": str(self._grid.settings[setting]),
            "precision": precision,
            "recall": recall,
            "pairs": f"{rates.pairs[setting]:,}",
            "flagged": f"{spread.files_flagged[setting]:,}",
            "largest": f"{spread.largest_group[setting]:,}",
        }

    def _plot_similarities(self, step: int, ax: "Axes") -> "Axes":
        reaching = self._tuning.rates.pairs.reshape(self._grid.shape)[:, step]
        th, lowest = self._grid.ths[step], self._grid.cutoffs[0]
        title = f"Pairs of videos at th={th}\nfrom a similarity of {lowest} up"
        most = int(self._tuning.rates.pairs.max())
        plots.similarity_tail(ax, -np.diff(reaching, append=0), most=most, title=title)
        return ax


def _chart(panel: plots.Panel) -> Json:
    png, frame = plots.framed(panel)
    return {"src": inline(png, "png"), **frame._asdict()}
