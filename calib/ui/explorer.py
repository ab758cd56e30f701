"""The widget with sliders for `th` and `cutoff`."""

from functools import partial
from pathlib import Path

import numpy as np

from calib.calibration.histogram import histogram_of
from calib.calibration.rates import rate_text, rate_texts
from calib.calibration.tuning.examples import Examples
from calib.calibration.tuning.recommendation import tune_library
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.core.media.previews import inline
from calib.core.rules.config import Config
from calib.errors import RecipeMismatch
from calib.plots.charts import similarity_bands, similarity_tail
from calib.plots.style import Axes, Panel, framed
from calib.stats.targets import Target
from calib.store.workspace import mark_as_output
from calib.text.wording import printable
from calib.ui.figures import count_figure, rate_figure
from calib.ui.gallery import Json
from calib.ui.widget import Widget

_AT_LINE = 12


class Explorer(Widget):
    """Every figure and chart is sent at the start, so a slider never waits for Python."""

    def __init__(self, current: Snapshots, own: Collection, target: Target, config: Path) -> None:
        self._own = partial(current.to_label, own.kind, own.direction)
        self._target, self._config = target, config
        commands = self.state, self.examples, self.export, self.is_stale, self.refresh
        super().__init__("explorer", commands, current)
        self.refresh()

    def is_stale(self) -> bool:
        return self.current.labels.version() != self._version

    def refresh(self) -> bool:
        version = self.current.labels.version()
        self._compute()
        self.gallery.follow(self.current.last)
        self._version = version
        return True

    def state(self) -> Json:
        tuning, grid = self._tuning, self._grid
        origins, lines = tuning.false_matches, len(grid.cutoffs)
        return {
            "summary": tuning.headline,
            "library": self.library,
            "notes": [*tuning.notes, *filter(None, [origins and origins.summary])],
            "advice": "" if tuning.certified else tuning.advice,
            "ths": grid.ths,
            "cutoffs": grid.cutoffs,
            # The bar that each cutoff begins at. Videos have one for each tenth.
            "bars": list(range(lines)) if grid.by_pixels else [10 * own for own in grid.cutoffs],
            "start": tuning.shown_setting,
            "recommended": tuning.setting,
            "certified": tuning.certified,
            "searched": tuning.searched.footnote,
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
        now = tune_library(self._own(), self._target) if self.is_stale() else self._tuning
        if now.recipe != self._tuning.recipe:
            raise RecipeMismatch("The library has a new recipe. Refresh the explorer.")
        if now.weights != self._tuning.weights:
            raise RecipeMismatch("The library has a new two-part rule. Refresh the explorer.")
        mark_as_output(self._config.parent)
        written = Config.of([now.rule_at(self._grid.settings[setting])]).write(self._config)
        return printable(f"{written.wrote} {written.replaced}".strip())

    def __repr__(self) -> str:
        return f"<Explorer: {self._tuning.summary}>"

    def _compute(self) -> None:
        own, target = self._own(), self._target
        tuning = tune_library(own, target)
        self._examples = Examples(own.under(tuning.weights), similar_is_same=target.similar_is_same)
        self._tuning, self._grid = tuning, (grid := tuning.rates.grid)
        counts = [partial(self._plot_similarities, step) for step in range(len(grid.ths))]
        rates = [partial(tuning.plot_rates, cutoff=cutoff) for cutoff in grid.cutoffs or [None]]
        # With a cutoff, the histogram is of similarities, which change with th.
        panels = counts if grid.cutoffs else [histogram_of(own, {}).plot]
        self._histograms = list(map(_chart, panels))
        drawn = tuning.rates.precision.useful.any() or tuning.rates.recall.useful.any()
        self._curves = [_chart(panel) for panel in rates if drawn]

    def _figures(self, setting: int) -> Json:
        rates, groups, by_file = self._tuning.rates, self._tuning.groups, self._tuning.by_file
        assert groups is not None and by_file is not None
        pairs, listed = rates.pairs[setting], groups.pairs_with_copies[setting]
        precision, recall = rate_texts(rates, setting)
        with_copies = "" if listed == pairs else f"{listed:,} with identical copies"
        return {
            "name": str(self._grid.settings[setting]),
            "precision": rate_figure(precision),
            "recall": rate_figure(recall),
            "files": rate_figure(rate_text(by_file.precision, setting)),
            "pairs": count_figure(pairs, with_copies),
            "flagged": count_figure(groups.files_flagged[setting]),
            "largest": count_figure(groups.largest_group[setting], "files in one chain"),
        }

    def _plot_similarities(self, step: int, ax: Axes) -> Axes:
        reaching = self._tuning.rates.pairs.reshape(self._grid.shape)[:, step]
        th, lowest = self._grid.ths[step], self._grid.cutoffs[0]
        title = f"Pairs of {self._grid.noun} at th={th}\nfrom a similarity of {lowest} up"
        counts, most = -np.diff(reaching, append=0), int(self._tuning.rates.pairs.max())
        if self._grid.by_pixels:
            similarity_bands(ax, counts, self._grid.cutoffs, most=most, title=title)
        else:
            similarity_tail(ax, counts, most=most, title=title)
        return ax


def _chart(panel: Panel) -> Json:
    png, frame = framed(panel)
    return {"src": inline(png, "png"), **frame._asdict()}
