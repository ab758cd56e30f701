"""The result of a sweep: the recommendation, its evidence, and the ways to show and export it."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from calib.calibration.missed_kinds import MissedKinds
from calib.calibration.overlap import matched_text
from calib.calibration.rates import caveat
from calib.calibration.searched import Searched
from calib.calibration.tuning import plots
from calib.calibration.tuning.conclusion import Conclusion
from calib.calibration.tuning.curve_table import curve_table
from calib.calibration.tuning.decision import Outcome
from calib.calibration.tuning.false_matches import FalseMatches
from calib.calibration.tuning.offers import Offer, offers_of
from calib.calibration.tuning.older_config import naming_older_config
from calib.calibration.wording import notes, verdict
from calib.calibration.wording.lead import Lead, lead_of, next_step_text
from calib.calibration.wording.offers import offer_paragraphs
from calib.calibration.wording.tables import (
    grid_tables,
    hash_alone_table,
    labelled_tables,
    library_tables,
)
from calib.calibration.wording.terms import terms_of
from calib.core.between import Between
from calib.core.deferred import pd
from calib.core.metrics.settings import Direction, Setting
from calib.core.paths import PathLike, located
from calib.core.recipes.recipe import shown_recipe
from calib.core.rules.config import Config
from calib.core.rules.evidence import Evidence, Scope
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target
from calib.core.verifiers.pixels.similarity import Weights
from calib.errors import NoThreshold
from calib.plots.style import Axes, Panel, draw
from calib.stats.certify import CONFIDENCE
from calib.stats.estimates import GROWTHS, Curve, forecast
from calib.stats.file_precision import FileRates
from calib.stats.group_statistics import GroupStatistics
from calib.store.catalog import Catalog
from calib.text.commands import Audience, addressing
from calib.text.tables import Details, Table, to_html


class PlainThreshold(NamedTuple):
    """The best `th` for the hash alone, by estimates. `Tuning.best_plain` gives it.

    Attributes
    ----------
    th
        The threshold. Unless it `meets_target`, it is the most precise one.
    meets_target
        Whether its estimates meet the target. That is no certificate.
    precision
        Its estimated precision, which lies from `precision_low` to `precision_high`.
    recall
        The share of the duplicates that calib came across that it finds. NaN if unknown.
    """

    th: int
    meets_target: bool
    precision: float
    precision_low: float
    precision_high: float
    recall: float


@dataclass(frozen=True, eq=False)
class Tuning:
    """The recommended threshold, with the evidence for it. `Library.tune` gives it.

    Its `curve` is a table with a row for each setting, and these columns. A rate lies from 0 to 1,
    or is NaN if unknown. The columns that end in `_low` and `_high` hold its 95% interval.

    - `th`, `cutoff`: the setting. A hash alone has no cutoff.
    - `pairs`, `labels`: the pairs that it matches, and how many of those are labelled.
    - `precision`: the share of those pairs that are duplicates.
    - `recall`: the share that it matches of the duplicate pairs that calib came across.
    - `known_misses`: the pairs labelled same that it does not match.
    - `caveat`: why a rate is unknown or vague. A setting that matches every pair that was searched,
      and has no known miss, has no recall.
    - `pairs_with_copies`: the `pairs`, if byte-identical files count apart.
    - `files_grouped`, `file_precision`: the files put under the suggested file of a group, and the
      share of them that are copies of it.
    - `files_flagged`, `largest_group`: the files in any match, and the most that matches connect.
    - `files_matched`: between two folders, the files of the second that have a match.
    - `group_share`, and those that end in `_without_group`: where one group holds many of the
      matches, its share of them, and the rates without it.

    Attributes
    ----------
    weights
        What each feature counts for in a verified rule's similarity. Any other rule has None.
    hash_alone
        Beside a verified rule, the `Tuning` of a plain `th`, as the same labels estimate it. It is
        never certified. Beside any other rule it is None.
    """

    library: str
    direction: Direction
    weights: Weights | None
    conclusion: Conclusion = field(repr=False)
    measured_on: Evidence = field(repr=False)  # it tells later whether a config is outdated
    catalog: Catalog = field(repr=False)
    groups: GroupStatistics | None = field(default=None, repr=False)
    hash_alone: Tuning | None = field(default=None, repr=False)
    false_matches_at: Callable[[int], FalseMatches] | None = field(default=None, repr=False)
    missed_kinds_at: Callable[[int], MissedKinds] | None = field(default=None, repr=False)
    keep_certificate: Callable[[Rule], None] | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        return f"<Tuning: {self.headline}>"

    @property
    def lead(self) -> Lead:
        """The result in plain words: how many copies there are, how sure that is, what is left out.

        Examples
        --------
        >>> "look like copies" in lib.tune(precision=0.9).lead.found
        True
        """
        lead = lead_of(self.conclusion)
        return lead._replace(found=f"{lead.found} {self._matched_between}".strip())

    @property
    def next_step(self) -> str:
        """The one thing to do next, in plain words. `advice` has the reasons and the other ways."""
        return next_step_text(self.conclusion)

    @property
    def offers(self) -> list[Offer]:
        """The recommended rule, a plain `th` beside a verified one, and any far looser rule."""
        return offers_of(self.conclusion, self.hash_alone.conclusion if self.hash_alone else None)

    @property
    def terms(self) -> dict[str, str]:
        """What the terms in the `details` mean."""
        return terms_of(self.conclusion)

    def details(self, *, advice: bool = True) -> list[str]:
        """The exact claim with its caveats and weights, and perhaps the `advice`, as paragraphs."""
        paragraphs = [self.headline, *self._notes(advice=advice)]
        if origins := self.false_matches:
            paragraphs.append(origins.summary)
        if advice:
            paragraphs.append(self.advice)
        paragraphs += [self.basis, notes.weights(self.weights)]
        return list(filter(None, paragraphs))

    @property
    def headline(self) -> str:
        """The exact claim, in one sentence."""
        return verdict.headline(self.conclusion)

    @property
    def advice(self) -> str:
        """The next step. If no threshold meets the target, it says why."""
        return verdict.advice(self.conclusion)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the recommendation finds, what shaped it, its grounds, and the best plain `th`."""
        return self._notes(advice=True)

    @property
    def certified(self) -> bool:
        """Whether the target is shown to hold for the library as it is, with 95% confidence."""
        return self.conclusion.decision.certified

    @property
    def exact(self) -> bool:
        """Whether every pair that the result depends on was labelled."""
        return self.conclusion.decision.exact

    @property
    def labels(self) -> int:
        """The number of labels that it rests on. Those that fitted the weights come on top."""
        return self.conclusion.grounds.labels

    @property
    def best_plain(self) -> PlainThreshold | None:
        """Beside a verified rule, the best `th` for the hash alone. None if none can be named."""
        if self.hash_alone is None:
            return None
        decision, rates = self.hash_alone.conclusion.decision, self.hash_alone.rates
        if (row := decision.best) is None:
            return None
        return PlainThreshold(
            th=rates.grid.settings[row].th,
            meets_target=decision.setting is not None,
            precision=float(rates.precision.value[row]),
            precision_low=float(rates.precision.low[row]),
            precision_high=float(rates.precision.high[row]),
            recall=float(rates.recall.value[row] if rates.recall.useful[row] else np.nan),
        )

    @property
    def recipe(self) -> str:
        return self.conclusion.recipe.name

    @property
    def target(self) -> Target:
        return self.conclusion.target

    @property
    def between(self) -> Between | None:
        return self.conclusion.between

    @property
    def searched(self) -> Searched:
        return self.conclusion.searched

    @property
    def provenance(self) -> str:
        coverage = self.conclusion.coverage
        evidence = coverage.rule.evidence if coverage and coverage.holds else self.measured_on
        return evidence.label_sources or ""

    @property
    def setting(self) -> int | None:
        return self.conclusion.decision.setting

    @cached_property
    def rates(self) -> Curve:
        return self.conclusion.curve if self.labelled else self.conclusion.curve.reported()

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
        """The recommended cutoff of videos, or of a verified rule. A hash alone has None."""
        return self._chosen.cutoff if self._chosen else None

    @property
    def shown_setting(self) -> int:
        """The row of `curve` to illustrate: the recommended one, or else the customary one."""
        return self.rates.grid.usual if self.setting is None else self.setting

    @property
    def labelled(self) -> bool:
        return self.measured_on.scope is Scope.LABELLED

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
        return str(self.measured_on.scope)

    @property
    def basis(self) -> str:
        directed = self.rates.grid.cutoffs and not self.weights
        direction = f"; direction: {self.direction}" if directed else ""
        labels = self.provenance or "none"
        recipe = shown_recipe(self.recipe)
        return f"Recipe {recipe}{direction}; target: {self.target}; labels: {labels}."

    @cached_property
    def by_file(self) -> FileRates | None:
        """Precision for files against their representatives. None if `labelled`."""
        files = self.conclusion.files
        return files.along(self.rates) if files else None

    @cached_property
    def curve(self) -> pd.DataFrame:
        """One row for each setting, with its precision and recall and their 95% intervals.

        The description of `Tuning` explains the columns.
        """
        return curve_table(self.rates, self.groups, self.by_file, counted=self.labelled)

    @property
    def customary(self) -> pd.DataFrame:
        """The figures of the thresholds that people usually copy; for pictures, of the hash."""
        plain = self.hash_alone or self
        return plain.curve.loc[plain.rates.grid.customary]

    @property
    def false_matches(self) -> FalseMatches | None:
        """Where the false matches of the hash come from. None for videos, or if `labelled`."""
        plain = self.hash_alone or self
        return plain.false_matches_at(plain.shown_setting) if plain.false_matches_at else None

    @property
    def missed_kinds(self) -> MissedKinds | None:
        """The kinds of copy that the hash alone misses. None unless patches were searched too.

        It is about the plain `th` that the verdict names, or else about the customary one.
        """
        plain = self.hash_alone or self
        named = plain.conclusion.decision.best if plain._is_hash_alone else None
        row = plain.shown_setting if named is None else named
        return plain.missed_kinds_at(row) if plain.missed_kinds_at else None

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
            why = self.lead if self.conclusion.found_none else self.summary
            raise NoThreshold(f"{why} {self.advice}")
        if self.conclusion.coverage:
            return self.conclusion.coverage.rule
        rule = self.with_evidence(self._rule(self._chosen))
        with addressing(Audience()):  # a config reads the same wherever it was written
            summary = self.summary
        evidence = replace(
            rule.evidence,
            summary=summary,
            target=str(self.target),
            target_kind=self.target.kind,
            target_value=float(self.target.value),
            target_cutoff=self.target.cutoff,
            exact=self.exact,
            confidence=CONFIDENCE if self.certified and not self.exact else None,
        )
        return replace(rule, certified=self.certified, evidence=evidence)

    def issued_rule(self) -> Rule:
        """The recommended rule, for an export. The store keeps any new certificate of it."""
        rule = self.rule()
        is_new = self.conclusion.decision.outcome is Outcome.CERTIFIED
        if is_new and self.keep_certificate:
            self.keep_certificate(rule)
        return rule

    def rule_at(self, setting: Setting) -> Rule:
        """The rule to export for that setting. Only the recommended one carries a certificate."""
        return (
            self.issued_rule()
            if setting == self._chosen
            else self.with_evidence(self._rule(setting))
        )

    def with_evidence(self, rule: Rule) -> Rule:
        """Any rule of this recipe and direction, with what the sweep knows of it."""
        today = datetime.date.today().isoformat()
        evidence = replace(
            self.measured_on, rule_digest=rule.digest, measured=str(rule), date=today
        )
        if (row := self.rates.grid.row_of(rule.setting)) is None:
            return replace(rule, evidence=evidence)
        figures: dict[str, Any] = self.rates.at(row)
        if files := self.conclusion.files:
            by_file = files.at(row).precision.columns("file_precision")
            figures |= {name: float(column[row]) for name, column in by_file.items()}
        evidence = replace(
            evidence,
            caveat=self._caveat(row),
            known_misses=int(self.rates.known_misses[row]),
            recall_scope=self.recall_scope,
            **{name: value for name, value in figures.items() if np.isfinite(value)},
        )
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
            rule = self.issued_rule()
        return Config.of([rule]).save(path)

    def tables(self, *, grids: bool = True) -> list[Table]:
        """The sweep and what goes beside it. `grids` repeat the heat maps, for a terminal."""
        rates, chosen = self.rates, self.setting
        if self._is_hash_alone:
            return [hash_alone_table(rates, chosen, self.searched)]
        tables = []
        if grids:
            tables += grid_tables(
                rates, chosen, self.scope, self.searched, counted=self.labelled, target=self.target
            )
        if self.groups is None or self.by_file is None:
            return tables + labelled_tables(rates, chosen, self.searched)
        return tables + library_tables(
            rates,
            by_file=self.by_file,
            groups=self.groups,
            chosen=chosen,
            hash_alone=self.hash_alone.tables() if self.hash_alone else [],
            scope=self.scope,
            searched=self.searched,
        )

    @property
    def panels(self) -> list[Panel]:
        if not (self.rates.pairs.any() or (self.hash_alone and self.labels)):
            return [self.plot_tradeoff]  # it says that there is nothing to draw
        curves: list[Panel] = [self.plot_tradeoff, (self.hash_alone or self).plot_rates]
        heat_maps: list[Panel] = [self.plot_precision, self.plot_recall]
        return curves + heat_maps if self.rates.grid.cutoffs else curves

    @property
    def histogram_th(self) -> int | None:
        """The `th` to pick out in a histogram. Beside a verified rule it is the best plain one."""
        return (self.hash_alone or self).th

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw precision against recall, both against `th`, and heat maps over any cutoff.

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
        return plots.draw_rates(self._plotted, ax, cutoff=cutoff)

    def plot_precision(self, ax: Axes | None = None) -> Axes:
        """Draw a heat map of precision over `th` and `cutoff`. Blue cells meet the target.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.

        Examples
        --------
        >>> ax = lib.tune(kind="video").plot_precision()
        """
        return plots.draw_precision(self._plotted, ax)

    def plot_recall(self, ax: Axes | None = None) -> Axes:
        """Draw a heat map of recall over `th` and `cutoff`. Blue cells meet the target.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.

        Examples
        --------
        >>> ax = lib.tune(kind="video").plot_recall()
        """
        return plots.draw_recall(self._plotted, ax)

    def plot_tradeoff(self, ax: Axes | None = None, *, brief: bool = False) -> Axes:
        """Draw precision against recall, as one line through the best settings.

        It marks the target and the recommendation, and beside a verified rule the best plain `th`.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.
        brief
            Whether to leave out the settings' numbers and the caveats, to go beside the `lead`.

        Examples
        --------
        >>> ax = lib.tune().plot_tradeoff()
        """
        return plots.draw_tradeoff(self._plotted, ax, brief=brief)

    @property
    def _plotted(self) -> plots.Sweep:
        return plots.Sweep(
            conclusion=self.conclusion,
            rates=self.rates,
            shown_setting=self.shown_setting,
            scope=self.scope,
            provenance=self.provenance,
            labelled=self.labelled,
            hash_alone=self.hash_alone._plotted if self.hash_alone else None,
        )

    def _repr_html_(self) -> str:
        origins, tables = self.false_matches, self.tables(grids=False)
        tables += origins.tables() if origins else []
        tables += self.missed_kinds.tables() if self.missed_kinds else []
        return to_html(
            *filter(None, [*self.lead, *offer_paragraphs(self.offers)]),
            f"Next: {self.next_step}",
            library=self.library,
            details=Details(self.terms, self.details(), tables),
        )

    def _notes(self, *, advice: bool) -> tuple[str, ...]:
        conclusion, groups, row = self.conclusion, self.groups, self.setting
        kinds = self.missed_kinds.summary if self.missed_kinds else ""
        sentences = [*notes.findings(conclusion), "" if self.hash_alone else kinds]
        sentences += notes.scope(conclusion)
        sentences += [*notes.limits(conclusion), *notes.grounds(conclusion)]
        if groups and row is not None and groups.pairs_with_copies[row] != self.rates.pairs[row]:
            sentences.append(notes.with_copies(int(groups.pairs_with_copies[row])))
        sentences.append(self._matched_between)
        if self.hash_alone and self.labels:
            plain = self.hash_alone.headline, kinds, self.hash_alone.advice if advice else ""
            sentences.append(" ".join(filter(None, plain)))
        return tuple(filter(None, sentences))

    @property
    def _matched_between(self) -> str:
        """Between two folders, how many files of the second have a match. Otherwise empty."""
        if self.groups is None or self.groups.files_matched is None or self.setting is None:
            return ""
        return matched_text(self.catalog, int(self.groups.files_matched[self.setting]))

    @property
    def _chosen(self) -> Setting | None:
        return None if self.setting is None else self.rates.grid.settings[self.setting]

    @property
    def _is_hash_alone(self) -> bool:
        """Whether it is the estimate of a plain `th` beside a verified rule."""
        return self.conclusion.decision.outcome in (Outcome.BEST_PLAIN, Outcome.NO_PLAIN)

    def _rule(self, setting: Setting) -> Rule:
        patches = self.catalog.settings.patches
        return Rule(self.recipe, *setting, self.direction, weights=self.weights, patches=patches)

    def _caveat(self, setting: int) -> str | None:
        return caveat(self.rates, setting, counted=self.labelled)
