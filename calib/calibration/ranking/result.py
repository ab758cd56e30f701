"""The result of comparing recipes, and the ways to show it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from calib.calibration.ranking.scores import Scores
from calib.calibration.rates import TOO_FEW, UNMEASURED, rate_text
from calib.calibration.searched import Searched
from calib.core.deferred import pd
from calib.core.media.kinds import RECIPE_OPTIONS
from calib.core.recipes.recipe import Recipe, without_folder
from calib.core.recipes.registry import DEFAULT_FOR_PICTURES
from calib.core.recipes.suggestions import leaving_imported
from calib.core.rules.target import Target
from calib.labelling.labels import Answer, describe_sources
from calib.plots.charts import ranked_rates
from calib.plots.style import Axes, caption, draw
from calib.stats.estimates import Estimate
from calib.text.commands import FOLDER, command
from calib.text.tables import Table, to_html
from calib.text.wording import count_of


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
    answers: tuple[Answer, ...] = field(repr=False)
    recipes: Sequence[Recipe] = field(repr=False)
    scores: Scores = field(repr=False)
    recipes_were_named: bool = field(repr=False)
    collection_options: Mapping[str, Any] = field(repr=False)
    imported: str | None = field(default=None, repr=False)  # the recipe of any imported hashes

    @property
    def provenance(self) -> str:
        """Where the labels came from, in words."""
        return describe_sources(self.answers)

    @property
    def names(self) -> list[str]:
        return [recipe.full_name for recipe in self.recipes]

    @property
    def best(self) -> str | None:
        """The leader. None while labels are lacking, or if no recipe meets the target."""
        first = self.scores.order[0]
        return self.names[first] if self._rankable and self.scores.settings[first] else None

    @property
    def summary(self) -> str:
        """The result, in words."""
        scores = self.scores
        if not self._rankable:
            return f"There are {TOO_FEW} to rank the recipes for {self.target}."
        if not scores.labels:
            return "No recipe puts any two files near each other, so there is nothing to rank."
        if self.best is None:
            return f"No recipe was seen to reach {self.target}, in {scores.labels:,} labels."
        first, *others = scores.order
        about = "" if scores.exact else "about "
        sentences = [
            f"{self.best} finds the most duplicate pairs with {self.target}: "
            f"{about}{scores.duplicates.value[first]:,.0f}, at {scores.settings[first]}."
        ]
        if rivals := ", ".join(self.names[recipe] for recipe in others if scores.rivals[recipe]):
            sentences.append(f"{rivals} {'found' if scores.exact else 'may find'} as many.")
        if scores.known_missed:
            sentences.append(f"All miss {scores.known_missed:,} of the labelled duplicates.")
        if scores.exact:
            sentences.append("Each match was labelled, so this is exact.")
        else:
            sentences.append(f"Estimated from {scores.labels:,} labels, not certified.")
        return " ".join([*sentences, self._searched.text])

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
        verifiable = [recipe.name for recipe in self.recipes if recipe.takes_verifier]
        misses_most = scores.missed > scores.duplicates.value[scores.order[0]]
        has_verified = any(recipe.patches for recipe in self.recipes)
        if verifiable and not has_verified and (self.best is None or misses_most):
            if self.imported:
                ranking = command("recipes", recipe=[DEFAULT_FOR_PICTURES], **options)
                return f"No hash will do alone here. {ranking} tries a verified rule."
            return (
                f"No hash will do alone here. With {verifiable[0]} as the library's recipe, "
                f"{command('label', **self.target.command_options)} calibrates a verified rule, "
                "and reuses these labels."
            )
        if self.best is None:
            return "Accept a lower target, and review the matches by eye."
        best = self.recipes[scores.order[0]]
        if self.best == self.imported:
            return f"{command('label', **options)} certifies a threshold, and reuses these labels."
        if self.imported:
            return f"To certify a rule for it, {leaving_imported(best.full_name, best.kind)}."
        scan = command("scan", FOLDER, **{RECIPE_OPTIONS[best.kind]: best.full_name})
        options["hash_only"] = best.takes_verifier and not best.patches
        return (
            f"To certify a threshold for it, run {scan} and {command('label', **options)}; they "
            "reuse these hashes and labels."
        )

    @property
    def table(self) -> Table:
        rows = [self._table_row(recipe) for recipe in self.scores.order]
        columns = ["Recipe", "Bits", "Setting", "Pairs", "Precision", "Recall"]
        note = f"Recall is among {self._recall_base} that any of these finds or that are labelled. "
        if verified := [recipe.full_name for recipe in self.recipes if recipe.patches]:
            note += f"{', '.join(verified)} compares pixels too, with weights that are not fitted. "
        note += f"{self._searched.footnote} Labels: {self.provenance or 'none'}."
        return Table(f"Recipes for {self.target}", columns, rows, chosen=self.best, note=note)

    def to_frame(self) -> pd.DataFrame:
        """One row for each recipe, the best first."""
        scores = self.scores
        ths, cutoffs = zip(*(setting or (None, None) for setting in scores.settings), strict=True)
        bits = [recipe.metric.bits or None for recipe in self.recipes]
        duplicates = scores.duplicates.columns("duplicates")
        frame = pd.DataFrame(
            {
                "recipe": self.names,
                "bits": bits,
                "th": ths,
                "cutoff": cutoffs,
                "pairs": scores.pairs,
                **scores.precision.columns("precision"),
                **self._recall.columns("recall"),
                **{name: counts.round() for name, counts in duplicates.items()},
                "caveat": list(map(self._caveat, range(len(self.names)))),
                "recall_scope": self._searched.text,
            }
        )
        whole = ["bits", "th", "pairs", *duplicates]
        typed = frame.astype(dict.fromkeys(whole, "Int64") | {"cutoff": "float"})
        return typed.iloc[scores.order].reset_index(drop=True)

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

    def _table_row(self, recipe: int) -> list[str]:
        scores = self.scores
        name = self.names[recipe]
        bits = str(self.recipes[recipe].metric.bits or "–")
        setting = scores.settings[recipe]
        if setting is None:
            return [name, bits, "–", "–", "–", str(self._caveat(recipe))]
        if scores.by_definition:
            recall = UNMEASURED
        else:
            recall = TOO_FEW if scores.lacks.any() else rate_text(scores.recall, recipe)
        pairs = f"{scores.pairs[recipe]:,.0f}"
        return [name, bits, str(setting), pairs, rate_text(scores.precision, recipe), recall]

    def _plot_recalls(self, ax: Axes) -> Axes:
        order = self.scores.order
        recall = self._recall
        shown = np.where(recall.useful, recall.value, np.nan)
        notes = [
            "" if math.isfinite(shown[recipe]) else str(self._caveat(recipe, brief=True))
            for recipe in order
        ]
        names = [
            f"{without_folder(self.names[recipe])}\n{self.scores.settings[recipe] or ''}".strip()
            for recipe in order
        ]
        rates = np.array([shown, recall.low, recall.high])[:, order]
        title = f"What each recipe finds, for {self.target}"
        xlabel = f"Recall, among {self._recall_base} that calib came across"
        ranked_rates(ax, names, rates, notes=notes, title=title, xlabel=xlabel)
        caption(ax, f"Labels: {self.provenance or 'none'}.", self._searched.caption)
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
    def _recall_base(self) -> str:
        """The duplicates that the recall is among, in words, with their number if it is known."""
        scores = self.scores
        first = scores.order[0]
        if not (self.best and scores.recall.useful[first]):
            return "the duplicate pairs"
        count = round(scores.duplicates.value[first] / scores.recall.value[first])
        return f"the {'' if scores.exact else 'roughly '}{count_of(count, 'duplicate pair')}"

    def _caveat(self, recipe: int, *, brief: bool = False) -> str | None:
        """Say why a recipe's figures are missing or in doubt, if they are."""
        scores = self.scores
        if scores.settings[recipe] is None:
            vague = scores.lacks[recipe] or not self.settled
            return TOO_FEW if vague else "no setting reaches the target"
        if scores.lacks.any():
            return TOO_FEW if brief else f"{TOO_FEW} to rule out better settings"
        if scores.by_definition:
            return f"recall is {UNMEASURED}, since no other recipe finds anything"
        return None if scores.recall.useful[recipe] else f"{TOO_FEW} for recall"
