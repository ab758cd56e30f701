"""The result of a sweep: the recommendation, its evidence, and the ways to show and export it."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from calib.calibration.rates import BETWEEN_SCOPE, LABELLED_SCOPE, LIBRARY_SCOPE, TOO_FEW, caveat
from calib.calibration.searched import Searched
from calib.calibration.tuning.false_matches import FalseMatches
from calib.calibration.tuning.limits import Limit
from calib.calibration.tuning.older_config import naming_older_config
from calib.calibration.tuning.tables import (
    grid_cells,
    grid_tables,
    hash_alone_table,
    labelled_tables,
    library_tables,
)
from calib.core.arrays import Floats
from calib.core.between import Between
from calib.core.metrics.settings import Direction, Setting
from calib.core.paths import PathLike, located
from calib.core.recipes.recipe import without_folder
from calib.core.rules.config import Config
from calib.core.rules.rule import Rule
from calib.core.verifiers.pixels.similarity import Weights
from calib.errors import BadInput, NoThreshold
from calib.plots.charts import (
    Point,
    finish_rates,
    precision_against_recall,
    rate_by_threshold,
    rate_grid,
)
from calib.plots.style import BLUE, ORANGE, Axes, Panel, caption, draw, new_axes
from calib.stats.certify import CONFIDENCE
from calib.stats.estimates import GROWTHS, Curve, Estimate, forecast
from calib.stats.file_precision import FilePrecision, FileRates
from calib.stats.group_statistics import GroupStatistics
from calib.stats.targets import Target
from calib.text.tables import Table, to_html


@dataclass(frozen=True, eq=False)
class Tuning:
    """The recommended threshold, with the evidence for it. `Library.tune` gives it.

    Attributes
    ----------
    headline
        The result, in one sentence.
    advice
        The next step. If no threshold meets the target, it says why.
    certified
        Whether the target is shown to hold for the whole library, with 95% confidence.
    exact
        Whether every pair that the result depends on was labelled.
    labels
        The number of labels that it rests on. Those that a two-part rule was fitted to come on top.
    weights
        What each feature counts for in a two-part rule's similarity. Any other rule has None.
    hash_alone
        Beside a two-part rule, the `Tuning` of the hash alone. Otherwise None.
    """

    library: str
    between: Between | None
    recipe: str
    direction: Direction
    weights: Weights | None
    target: Target
    setting: int | None  # the recommended row of `curve`
    headline: str
    findings: tuple[str, ...]  # what the recommendation finds, and what it costs
    grounds: tuple[str, ...]  # what it rests on
    advice: str
    certified: bool
    exact: bool
    labels: int
    provenance: str
    items: int
    rates: Curve = field(repr=False)
    searched: Searched = field(repr=False)
    measured_on: Mapping[str, Any] = field(repr=False)  # what tells later that it is outdated
    limits: tuple[Limit, ...] = field(default=(), repr=False)
    groups: GroupStatistics | None = field(default=None, repr=False)
    files: FilePrecision | None = field(default=None, repr=False)
    hash_alone: Tuning | None = field(default=None, repr=False)
    false_matches_at: Callable[[int], FalseMatches] | None = field(default=None, repr=False)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the recommendation costs, any limit of calib's that shaped it, and its grounds."""
        return self.notes_for(names=True)

    def notes_for(self, *, names: bool) -> tuple[str, ...]:
        limits = (limit.text(names=names) for limit in self.limits)
        return (*self.findings, *limits, *self.grounds)

    @property
    def summary(self) -> str:
        """The `headline`, and then the `notes`."""
        return " ".join([self.headline, *self.notes])

    @property
    def th(self) -> int | None:
        """The recommended threshold. It is None if no setting meets the target."""
        return self._chosen.th if self._chosen else None

    @property
    def cutoff(self) -> float | None:
        """The recommended cutoff of videos, or of a two-part rule. A hash alone has None."""
        return self._chosen.cutoff if self._chosen else None

    @property
    def shown_setting(self) -> int:
        """The row of `curve` to illustrate: the recommended one, or else the customary one."""
        return self.rates.grid.usual if self.setting is None else self.setting

    @property
    def labelled(self) -> bool:
        return self.groups is None

    @property
    def radius(self) -> int:
        """The loosest `th` that was sampled. A duplicate beyond it counts only if labelled."""
        return self.rates.grid.radius

    @property
    def recall_scope(self) -> str:
        """Which pairs were searched, and which copies the recall may not count, in words."""
        return self.searched.text

    @property
    def scope(self) -> str:
        return LABELLED_SCOPE if self.labelled else BETWEEN_SCOPE if self.between else LIBRARY_SCOPE

    @property
    def basis(self) -> str:
        directed = self.rates.grid.cutoffs and not self.weights
        direction = f"; direction: {self.direction}" if directed else ""
        labels = self.provenance or "none"
        return f"Recipe {self.recipe}{direction}; target: {self.target}; labels: {labels}."

    @cached_property
    def by_file(self) -> FileRates | None:
        """Precision for files against their representatives. None if `labelled`."""
        return self.files.along(self.rates) if self.files else None

    @cached_property
    def curve(self) -> pd.DataFrame:
        """One row for each setting, with its precision and recall and their 95% intervals.

        `known_misses` counts the pairs labelled same that it does not match. A setting that matches
        every pair that was searched, and has no known miss, has no recall. `caveat` says so.
        """
        rates, groups = self.rates, self.groups
        counts = self.rates.grid.columns | {"pairs": rates.pairs, "labels": rates.labels}
        frame = pd.DataFrame({**counts, **rates.columns()})
        frame["known_misses"] = rates.known_misses
        frame["caveat"] = list(map(self._caveat, frame.index))
        if groups is None or (by_file := self.by_file) is None:
            return frame
        frame = frame.assign(
            pairs_with_copies=groups.pairs_with_copies,
            files_grouped=pd.Series(by_file.files).astype("Int64"),
            **by_file.precision.columns("file_precision"),
        )
        frame["files_flagged"], frame["largest_group"] = groups.files_flagged, groups.largest_group
        if groups.files_matched is not None:
            frame["files_matched"] = groups.files_matched
        columns = ["group_share", *(f"{name}_without_group" for name in rates.at(0))]
        rest = {
            setting: [group.share, *group.rates.at(setting).values()]
            for setting, group in groups.without_group.items()
        }
        return frame.join(pd.DataFrame(list(rest.values()), list(rest), columns, dtype=float))

    @property
    def customary(self) -> pd.DataFrame:
        """The figures of the thresholds that people usually copy; for pictures, of the hash."""
        own = self.hash_alone or self
        return own.curve.loc[own.rates.grid.customary]

    @property
    def false_matches(self) -> FalseMatches | None:
        """Where the false matches of the hash come from. None for videos, or if `labelled`."""
        own = self.hash_alone or self
        return own.false_matches_at(own.shown_setting) if own.false_matches_at else None

    @property
    def forecast(self) -> pd.DataFrame:
        """Precision at each setting in a library `growth` times the size. Empty if `labelled`."""
        settings, grown = self.rates.grid.columns, partial(forecast, self.rates)
        columns = ({"growth": n} | settings | grown(growth=n).columns("precision") for n in GROWTHS)
        return pd.concat(map(pd.DataFrame, columns), ignore_index=True).iloc[
            : 0 if self.labelled else None
        ]

    def to_frame(self) -> pd.DataFrame:
        """A copy of `curve`."""
        return self.curve.copy()

    def rule(self) -> Rule:
        """The recommended rule, with its evidence."""
        if self._chosen is None:
            raise NoThreshold(f"{self.summary} {self.advice}")
        claim: dict[str, Any] = {"summary": self.summary, "target": str(self.target)}
        claim["exact"] = self.exact
        claim["confidence"] = CONFIDENCE if self.certified and not self.exact else None
        rule = Rule(
            self.recipe, *self._chosen, self.direction, self.certified, weights=self.weights
        )
        return self.with_evidence(rule, claim)

    def rule_at(self, setting: Setting) -> Rule:
        """Only the recommended setting carries a certificate."""
        if setting == self._chosen:
            return self.rule()
        return self.with_evidence(Rule(self.recipe, *setting, self.direction, weights=self.weights))

    def with_evidence(self, rule: Rule, claim: Mapping[str, Any] | None = None) -> Rule:
        """Any rule of this recipe and direction, with what the sweep knows of it."""
        grid = self.rates.grid
        evidence = {"measured": str(rule), **(claim or {})} | {
            "scope": self.scope,
            "date": datetime.date.today().isoformat(),
            grid.noun: self.items,
            "labels": self.labels,
            "label_sources": self.provenance,
            "similar_is_same": self.target.similar_is_same,
            "radius": self.radius,
            **self.measured_on,
        }
        if (row := grid.row_of(rule.setting)) is not None:
            evidence |= self.rates.at(row) | {"caveat": self._caveat(row)}
            evidence["known_misses"] = int(self.rates.known_misses[row])
            evidence["recall_scope"] = self.recall_scope
            if self.files:
                by_file = self.files.at(row).precision.columns("file_precision")
                evidence |= {name: float(column[row]) for name, column in by_file.items()}
        return replace(rule, evidence=evidence)

    def export(self, path: PathLike) -> Path:
        """Write the recommended rule as a config, and return its path.

        A config that is already there keeps its rule for the other kind of file.

        Parameters
        ----------
        path
            The file to write: JSON if its name ends in `.json`, and else TOML.

        Examples
        --------
        >>> lib.tune(precision=0.9).export("mine.toml").name
        'mine.toml'
        """
        with naming_older_config(located(path)):
            rule = self.rule()
        return Config.of([rule]).save(path)

    def tables(self, *, grids: bool = True) -> list[Table]:
        """The sweep and what goes beside it. `grids` repeat the heat maps, for a terminal."""
        rates, chosen = self.rates, self.setting
        first = (
            grid_tables(rates, chosen, self.scope, self.searched, counted=self.labelled)
            if grids
            else []
        )
        if self.groups is None or self.by_file is None:
            return first + labelled_tables(rates, chosen, self.searched)
        plain = self.hash_alone
        return first + library_tables(
            rates,
            by_file=self.by_file,
            groups=self.groups,
            chosen=chosen,
            hash_alone=[hash_alone_table(plain.rates, plain.searched)] if plain else [],
            scope=self.scope,
            searched=self.searched,
        )

    @property
    def panels(self) -> list[Panel]:
        if self.rates.grid.cutoffs:
            return [self.plot_precision, self.plot_recall, self.plot_tradeoff]
        return [self.plot_rates, self.plot_tradeoff]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw precision and recall against `th`; with a cutoff, as heat maps.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw the first panel on. The default is a new figure, with all
            the panels.

        Examples
        --------
        >>> ax = lib.tune().plot()
        """
        return draw(self.panels, ax, self.library)

    def plot_rates(self, ax: Axes | None = None, *, cutoff: float | None = None) -> Axes:
        """Draw precision and recall against `th`, with their intervals.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.
        cutoff
            If the rule has a cutoff, the one to draw. The default is the recommended one.

        Examples
        --------
        >>> ax = lib.tune().plot_rates()
        """
        ax, grid = ax or new_axes()[0], self.rates.grid
        cutoff = grid.settings[self.shown_setting].cutoff if cutoff is None else cutoff
        rows = [row for row, setting in enumerate(grid.settings) if setting.cutoff == cutoff]
        if not rows:
            raise BadInput(f"The sweep has no cutoff {cutoff}. `curve` lists its settings.")
        for rate, colour, marker, label in (
            (self.rates.precision, BLUE, "o", "Precision"),
            (self.rates.recall, ORANGE, "s", "Recall"),
        ):
            lines = np.array([self._shown(rate), rate.low, rate.high])[:, rows]
            rate_by_threshold(ax, grid.ths, lines, colour, marker, label)
        floor = self.target.value if self.target.kind in ("precision", "recall") else None
        recipe = without_folder(self.recipe) + (f" at cutoff={cutoff:g}" if cutoff else "")
        title = f"{recipe}: {self.scope}\nlabels: {self.provenance or 'none'}"
        finish_rates(ax, self.th if self.setting in rows else None, floor, title, grid.scale.unit)
        caption(ax, self.searched.caption)
        return ax

    def plot_precision(self, ax: Axes | None = None) -> Axes:
        """Draw a heat map of precision over `th` and `cutoff`.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.

        Examples
        --------
        >>> ax = lib.tune(kind="video").plot_precision()
        """
        name = f"Precision of {without_folder(self.recipe)}: {self.scope}"
        return self._plot_grid(ax, self.rates.precision, name)

    def plot_recall(self, ax: Axes | None = None) -> Axes:
        """Draw a heat map of recall over `th` and `cutoff`.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.

        Examples
        --------
        >>> ax = lib.tune(kind="video").plot_recall()
        """
        ax = self._plot_grid(ax, self.rates.recall, "Recall")
        caption(ax, self.searched.caption)
        return ax

    def plot_tradeoff(self, ax: Axes | None = None) -> Axes:
        """Draw precision against recall.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.

        Examples
        --------
        >>> ax = lib.tune().plot_tradeoff()
        """
        ax = ax or new_axes()[0]
        precision, recall = self._shown(self.rates.precision), self._shown(self.rates.recall)
        grid, row = self.rates.grid, self.setting
        chosen = None
        if row is not None and np.isfinite(self.rates.recall.high[row]):
            both = self.rates.recall, self.rates.precision
            chosen = Point(row, str(self._chosen), *(self._span(rate, row) for rate in both))
        precision_against_recall(ax, precision, recall, grid.ths, grid.cutoffs, chosen)
        caption(ax, self.searched.caption)
        return ax

    def _plot_grid(self, ax: Axes | None, rate: Estimate, name: str) -> Axes:
        grid = self.rates.grid
        if not grid.cutoffs:
            raise BadInput("A hash alone has no cutoff, and so no heat map. Use plot().")
        ax = ax or new_axes()[0]
        cells = grid_cells(rate, counted=self.labelled)
        notes = [f"labels: {self.provenance or 'none'}", *[f"?: {TOO_FEW}"] * ("?" in cells)]
        if "–" in cells:
            notes.append("–: nothing to measure")
        title = f"{name}\n{'; '.join(notes)}"
        rate_grid(ax, self._shown(rate), cells, grid.ths, grid.cutoffs, self.setting, title)
        if grid.by_pixels:
            ax.set(xlabel=f"Threshold th ({grid.scale.unit})", ylabel="Cutoff (similarity)")
        return ax

    def _repr_html_(self) -> str:
        origins, tables = self.false_matches, self.tables(grids=False)
        paragraphs = *self.notes, origins.summary if origins else "", self.advice, self.basis
        tables += origins.tables() if origins else []
        return to_html(
            self.headline, *filter(None, paragraphs), library=self.library, tables=tables
        )

    @property
    def _chosen(self) -> Setting | None:
        return None if self.setting is None else self.rates.grid.settings[self.setting]

    def _caveat(self, setting: int) -> str | None:
        return caveat(self.rates, setting, counted=self.labelled)

    def _span(self, rate: Estimate, row: int) -> tuple[float, float]:
        """The rate twice; or, with too few labels for that, its interval."""
        if np.isfinite(value := self._shown(rate)[row]):
            return value, value
        return float(np.fmax(rate.low[row], 0)), float(np.fmin(rate.high[row], 1))

    def _shown(self, rate: Estimate) -> Floats:
        # Over labelled pairs a rate is a plain count, however few they are.
        return rate.value if self.labelled else np.where(rate.useful, rate.value, np.nan)
