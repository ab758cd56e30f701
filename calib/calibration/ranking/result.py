"""The result of comparing recipes, and the ways to show it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from calib.calibration.ranking.scores import Scores
from calib.calibration.rates import TOO_FEW, UNMEASURED, rate_text
from calib.calibration.searched import Searched
from calib.core.media.kinds import RECIPE_OPTIONS
from calib.core.recipes.recipe import Recipe, without_folder
from calib.plots.charts import ranked_rates
from calib.plots.style import Axes, caption, draw
from calib.stats.estimates import Estimate
from calib.stats.targets import Target
from calib.text.commands import FOLDER, command
from calib.text.tables import Table, to_html
from calib.text.wording import count_of

_PROVISIONAL = f"{TOO_FEW} to rule out better settings"


@dataclass(frozen=True, eq=False)
class Ranking:
    """Recipes, ranked by the duplicates that each finds at the target. `Library.recipes` gives it.

    Attributes
    ----------
    settled
        Whether no further question is worth its cost.
    asked
        The number of new questions that this call asked.
    """

    library: str
    target: Target
    settled: bool
    asked: int
    provenance: str
    recipes: Sequence[Recipe] = field(repr=False)
    scores: Scores = field(repr=False)
    recipes_were_named: bool = field(repr=False)
    collection_options: Mapping[str, Any] = field(repr=False)

    @property
    def names(self) -> list[str]:
        return [recipe.name for recipe in self.recipes]

    @property
    def best(self) -> str | None:
        """The leader. None while labels are lacking, or if no recipe meets the target."""
        first = self.scores.order[0]
        return self.names[first] if self._rankable and self.scores.settings[first] else None

    @property
    def summary(self) -> str:
        """The result, in words."""
        own, first = self.scores, self.scores.order[0]
        if not self._rankable:
            return f"There are {TOO_FEW} to rank the recipes for {self.target}."
        if not own.labels:
            return "No recipe puts any two files near each other, so there is nothing to rank."
        if self.best is None:
            return f"No recipe was seen to reach {self.target}, in {own.labels:,} labels."
        basis = "Each match was labelled, so this is exact."
        count = f"{own.duplicates.value[first]:,.0f}"
        if not own.exact:
            basis, count = f"Estimated from {own.labels:,} labels, not certified.", f"about {count}"
        rivals = ", ".join(self.names[k] for k in own.order[1:] if own.rivals[k])
        missed = (
            f" All miss {own.known_missed:,} of the labelled duplicates."
            if own.known_missed
            else ""
        )
        level = f" {rivals} {'found' if own.exact else 'may find'} as many." if rivals else ""
        return (
            f"{self.best} finds the most duplicate pairs with {self.target}: {count}, at "
            f"{own.settings[first]}.{level}{missed} {basis} {self._searched.text}"
        )

    @property
    def advice(self) -> str:
        """The next step, in words."""
        scores = self.scores
        options = {**self.collection_options, **self.target.command_options}
        if not self.settled:
            named = self.names if self.recipes_were_named else None
            asking = command("recipes", recipe=named, **options, label=True)
            return f"{asking} asks for the labels that it lacks, and no others."
        if not scores.labels:
            return f"{command('pairs', th=0)} lists the exact copies."
        two_parts = [recipe.name for recipe in self.recipes if recipe.takes_verifier]
        misses_most = scores.missed > scores.duplicates.value[scores.order[0]]
        if two_parts and (self.best is None or misses_most):
            return (
                f"No hash will do alone here. With {two_parts[0]} as the library's recipe, "
                f"{command('label', **self.target.command_options)} goes on to a two-part rule, "
                "and reuses these labels."
            )
        if self.best is None:
            return "Accept a lower target, and review the matches by eye."
        scan = command("scan", FOLDER, **{RECIPE_OPTIONS[self.recipes[0].kind]: self.best})
        return (
            f"To certify a threshold for it, run {scan} and {command('label', **options)}; they "
            "reuse these hashes and labels."
        )

    @property
    def table(self) -> Table:
        own = self.scores
        rows = []
        for k in own.order:
            row = [self.names[k], str(self.recipes[k].metric.bits or "–")]
            if (setting := own.settings[k]) is None:
                rows.append([*row, "–", "–", "–", str(self._caveat(k))])
                continue
            recall = TOO_FEW if own.lacks.any() else rate_text(own.recall, k)
            recall = UNMEASURED if own.by_definition else recall
            pairs, precision = f"{own.pairs[k]:,.0f}", rate_text(own.precision, k)
            rows.append([*row, str(setting), pairs, precision, recall])
        columns = ["Recipe", "Bits", "Setting", "Pairs", "Precision", "Recall"]
        note = f"Recall is among {self._pooled} that any of these finds or that are labelled. "
        note += f"{self._searched.footnote} Labels: {self.provenance or 'none'}."
        return Table(f"Recipes for {self.target}", columns, rows, self.best, note)

    def to_frame(self) -> pd.DataFrame:
        """One row for each recipe, the best first."""
        own = self.scores
        ths, cutoffs = zip(*(setting or (None, None) for setting in own.settings), strict=True)
        bits = [recipe.metric.bits or None for recipe in self.recipes]
        frame = pd.DataFrame(
            {"recipe": self.names, "bits": bits, "th": ths, "cutoff": cutoffs}
            | {"pairs": own.pairs}
            | own.precision.columns("precision")
            | self._recall.columns("recall")
            | {name: n.round() for name, n in own.duplicates.columns("duplicates").items()}
            | {"caveat": list(map(self._caveat, range(len(self.names))))}
            | {"recall_scope": self._searched.text}
        )
        whole = ["bits", "th", "pairs", *own.duplicates.columns("duplicates")]
        typed = frame.astype(dict.fromkeys(whole, "Int64") | {"cutoff": "float"})
        return typed.iloc[own.order].reset_index(drop=True)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each recipe's recall, with its interval.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.

        Examples
        --------
        >>> ax = lib.recipes(["dhash"], progress=False).plot()
        """
        return draw(
            [self._plot_recalls], ax, self.library, inches=(7, 2.3 + 0.42 * len(self.names))
        )

    def _plot_recalls(self, ax: Axes) -> Axes:
        own, order = self.scores, self.scores.order
        recall = self._recall
        shown = np.where(recall.useful, recall.value, np.nan)
        notes = [
            "" if math.isfinite(shown[k]) else str(self._caveat(k)).partition(" to ")[0]
            for k in order
        ]
        names = [f"{without_folder(self.names[k])}\n{own.settings[k] or ''}".strip() for k in order]
        rates = np.array([shown, recall.low, recall.high])[:, order]
        title = f"Recipes for {self.target}\nlabels: {self.provenance or 'none'}"
        xlabel = f"Recall, among {self._pooled} that calib came across"
        ranked_rates(ax, names, rates, notes, title, xlabel)
        caption(ax, self._searched.caption)
        return ax

    def _repr_html_(self) -> str:
        return to_html(self.summary, self.advice, library=self.library, tables=[self.table])

    @property
    def _searched(self) -> Searched:
        return Searched.by_recipes(self.recipes)

    @property
    def _recall(self) -> Estimate:
        """The recall as people see it: one that holds by definition is unknown."""
        return self.scores.recall.unknown_at(np.full(len(self.names), self.scores.by_definition))

    @property
    def _rankable(self) -> bool:
        return self.settled or bool(self.scores.recall.useful[self.scores.order[0]])

    @property
    def _pooled(self) -> str:
        own, first = self.scores, self.scores.order[0]
        if not (self.best and own.recall.useful[first]):
            return "the duplicate pairs"
        count = round(own.duplicates.value[first] / own.recall.value[first])
        return f"the {'' if own.exact else 'roughly '}{count_of(count, 'duplicate pair')}"

    def _caveat(self, recipe: int) -> str | None:
        own = self.scores
        if own.settings[recipe] is None:
            vague = own.lacks[recipe] or not self.settled
            return TOO_FEW if vague else "no setting reaches the target"
        if own.lacks.any():
            return _PROVISIONAL
        if own.by_definition:
            return f"recall is {UNMEASURED}, since no other recipe finds anything"
        return None if own.recall.useful[recipe] else f"{TOO_FEW} for recall"
