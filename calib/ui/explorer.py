"""The widget with sliders for `th` and `cutoff`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from calib.calibration.histogram import histogram_of
from calib.calibration.rates import both_rates, rate_words
from calib.calibration.tuning.examples import Examples
from calib.calibration.tuning.recommendation import tune_library
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.core.media.previews import inline
from calib.core.rules.config import Config
from calib.core.rules.target import Target
from calib.errors import RecipeMismatch
from calib.plots.charts import similarity_bands, similarity_tail
from calib.plots.style import Axes, Panel, framed
from calib.store.workspace import mark_as_output
from calib.text.wording import printable
from calib.ui.figures import count_figure, rate_figure
from calib.ui.gallery import Json
from calib.ui.widget import Widget

_AT_LINE = 12


class Explorer(Widget):
    """Shows the figures, the charts and some example pairs at each setting.

    Every figure is sent at the start, so a slider never waits for Python. The charts are slow to
    draw, so the view opens with two, and fetches the others while the user reads.
    """

    def __init__(
        self, current: Snapshots, collection: Collection, *, target: Target, config: Path
    ) -> None:
        self._collection_now = partial(current.to_label, collection.kind, collection.direction)
        self._target = target
        self._config = config
        commands = self.state, self.chart, self.examples, self.export, self.is_stale, self.refresh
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
        """All that the sliders move between. A setting is known by its place in "settings"."""
        tuning = self._tuning
        grid = self._grid
        line, step = divmod(tuning.shown_setting, len(grid.ths))
        return {
            "lead": tuning.lead,
            "library": self.library,
            "terms": tuning.terms,
            "details": tuning.details(advice=False),
            "advice": "" if tuning.certified or tuning.conclusion.found_none else tuning.advice,
            "ths": grid.ths,
            "cutoffs": grid.cutoffs,
            "bars": self._first_bars(),
            "start": tuning.shown_setting,
            "recommended": tuning.setting,
            "certified": tuning.certified,
            "searched": tuning.searched.footnote,
            "settings": [self._figures(setting) for setting in range(len(grid.settings))],
            "histograms": self._charts_for_start("histograms", step if grid.cutoffs else 0),
            "curves": self._charts_for_start("curves", line),
        }

    def chart(self, family: str, place: int) -> Json | None:
        """One of the "histograms" or "curves" of `state`. None if a refresh has taken it away."""
        panels = self._panels[family]
        if place < len(panels) and (family, place) not in self._drawn:
            png, frame = framed(panels[place])
            self._drawn[family, place] = {"src": inline(png, "png"), **frame._asdict()}
        return self._drawn.get((family, place))

    def examples(self, setting: int) -> Json:
        """The pairs on either side of a setting's line, and those that it gets wrong."""
        inside, outside = self._examples.at_line(setting, count=_AT_LINE)
        false, missed = self._examples.misjudged(setting)
        lists = {"inside": inside, "outside": outside, "false": false, "missed": missed}
        return {name: list(map(self.gallery.card, examples)) for name, examples in lists.items()}

    def export(self, setting: int) -> str:
        """Write a setting to the config, as the labels now judge it, and say so."""
        now = (
            tune_library(self._collection_now(), self._target) if self.is_stale() else self._tuning
        )
        if now.recipe != self._tuning.recipe:
            raise RecipeMismatch("The library has a new recipe. Refresh the explorer.")
        if now.weights != self._tuning.weights:
            raise RecipeMismatch("The library has a new verified rule. Refresh the explorer.")
        mark_as_output(self._config.parent)
        written = Config.of([now.rule_at(self._grid.settings[setting])]).write(self._config)
        return printable(f"{written.wrote} {written.replaced}".strip())

    def __repr__(self) -> str:
        return f"<Explorer: {self._tuning.summary}>"

    def _compute(self) -> None:
        collection = self._collection_now()
        tuning = tune_library(collection, self._target)
        grid = tuning.rates.grid
        self._examples = Examples(
            collection.under(tuning.weights), similar_is_same=self._target.similar_is_same
        )
        self._tuning = tuning
        self._grid = grid
        counts = [partial(self._plot_similarities, step) for step in range(len(grid.ths))]
        rates = [partial(tuning.plot_rates, cutoff=cutoff) for cutoff in grid.cutoffs or [None]]
        # With a cutoff, the histogram is of similarities, which change with th.
        panels = counts if grid.cutoffs else [histogram_of(collection, {}).plot]
        has_rates = tuning.rates.precision.useful.any() or tuning.rates.recall.useful.any()
        self._panels: dict[str, Sequence[Panel]] = {
            "histograms": panels,
            "curves": rates if has_rates else [],
        }
        self._drawn: dict[tuple[str, int], Json] = {}

    def _charts_for_start(self, family: str, shown: int) -> list[Json | None]:
        """A family's charts, with None for those that are neither `shown` nor drawn already."""
        self.chart(family, shown)
        return [self._drawn.get((family, place)) for place in range(len(self._panels[family]))]

    def _first_bars(self) -> list[float]:
        """The bar of the histogram that each cutoff begins at. Videos have one for each tenth."""
        cutoffs = self._grid.cutoffs
        if self._grid.by_pixels:
            return list(range(len(cutoffs)))
        return [10 * cutoff for cutoff in cutoffs]

    def _figures(self, setting: int) -> Json:
        rates = self._tuning.rates
        groups = self._tuning.groups
        by_file = self._tuning.by_file
        assert groups is not None and by_file is not None
        pairs = rates.pairs[setting]
        listed = groups.pairs_with_copies[setting]
        precision, recall = both_rates(rates, setting)
        with_copies = "" if listed == pairs else f"{listed:,} with identical copies"
        return {
            "name": str(self._grid.settings[setting]),
            "precision": rate_figure(precision),
            "recall": rate_figure(recall),
            "files": rate_figure(rate_words(by_file.precision, setting)),
            "pairs": count_figure(pairs, with_copies),
            "flagged": count_figure(groups.files_flagged[setting]),
            "largest": count_figure(groups.largest_group[setting], "files in one chain"),
        }

    def _plot_similarities(self, step: int, ax: Axes) -> Axes:
        """Draw the number of pairs at each similarity, for the th at that `step`."""
        reaching = self._tuning.rates.pairs.reshape(self._grid.shape)[:, step]
        th = self._grid.ths[step]
        lowest = self._grid.cutoffs[0]
        title = f"Pairs of {self._grid.noun} at th={th}\nfrom a similarity of {lowest} up"
        counts = -np.diff(reaching, append=0)
        most = int(self._tuning.rates.pairs.max())
        if self._grid.by_pixels:
            similarity_bands(ax, counts, self._grid.cutoffs, most=most, title=title)
        else:
            similarity_tail(ax, counts, most=most, title=title)
        return ax
