"""Recomputes a saved matrix, and finds the cells that got worse."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import permutations

import pandas as pd

from calib.core.media.kinds import KINDS, NOUNS, RECIPE_OPTIONS, Kind
from calib.core.paths import PathLike
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import RecipeLike, chosen_recipe
from calib.core.rules.config import Config, as_config
from calib.core.rules.rule import Rule
from calib.errors import BadInput
from calib.execution.cluster import Client
from calib.io.user_tables import TableLike
from calib.plots.style import Axes
from calib.regression.baseline import DIGITS, Baseline, load_baseline
from calib.regression.matrix import Matrix, matrix
from calib.text.commands import FILE, option
from calib.text.tables import Table, to_html

_SHOWN = 10
_REACHED = "reached the cutoff"


@dataclass(frozen=True)
class Change:
    """A cell that changed: the score of `a` against `b`. A score of None is no score at all."""

    a: str
    b: str
    true_pair: bool
    before: float | None
    after: float | None
    reason: str

    def __str__(self) -> str:
        scores = self.before, self.after
        before, after = ("none" if score is None else f"{score:.3f}" for score in scores)
        pair = "a true pair" if self.true_pair else "an unrelated pair"
        return f"{self.a} in {self.b}: {before} to {after}; {pair} {self.reason}"


@dataclass(frozen=True, eq=False)
class Check:
    """Whether a matrix is still as good as its baseline. `check` gives it.

    Attributes
    ----------
    changes
        The cells that got worse. Each has `a`, `b`, `true_pair`, `before`, `after` and a `reason`.
    matrix
        The `Matrix` as it is now.
    improvements
        The cells of true pairs that are now found, and of unrelated ones that no longer match.
    """

    changes: list[Change]
    matrix: Matrix
    improvements: list[Change] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Whether nothing got worse."""
        return not self.changes

    @property
    def summary(self) -> str:
        """The result, in words."""
        size = len(self.matrix.files)
        verdict = "Passed: none" if self.passed else f"Failed: {len(self.changes):,}"
        text = f"{verdict} of {size * (size - 1):,} cells got worse ({self.matrix.summary})."
        if self.improvements:
            text += f" {len(self.improvements):,} got better; save the baseline again to keep that."
        has_new_match = any(change.reason == _REACHED for change in self.changes)
        if has_new_match and not self.matrix.from_truth:
            text += f" If a new match is a copy, say so with {option('truth', FILE)}."
        return text

    def to_frame(self) -> pd.DataFrame:
        """One row for each of the `changes`."""
        return pd.DataFrame(self.changes, columns=list(Change.__annotations__))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the matrix as it is now.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.

        Examples
        --------
        >>> ax = calib.check("reports/calib-demo/baseline.toml").plot()
        """
        return self.matrix.plot(ax)

    def _repr_html_(self) -> str:
        if self.passed:
            return to_html(self.summary)
        rows = [[str(change)] for change in self.changes[:_SHOWN]]
        hidden = len(self.changes) - len(rows)
        table = Table("", [], rows, note=f"And {hidden:,} more." if hidden else "", words=True)
        return to_html(self.summary, tables=[table])


def check(
    baseline: PathLike,
    *,
    config: Config | PathLike | None = None,
    recipe: RecipeLike | None = None,
    video_recipe: RecipeLike | None = None,
    truth: TableLike | None = None,
    tolerance: float | None = None,
    workers: int | None = None,
    client: Client | None = None,
) -> Check:
    """Fingerprint a baseline's files afresh, and find the scores that got worse.

    A missing or unreadable file raises `UnreadableFile`.

    Parameters
    ----------
    baseline
        A file that `Matrix.save` wrote.
    config
        A `Config`, or the path of one, to try in place of the baseline's rule.
    recipe
        The recipe for pictures, as for `scan`. Give your own function here if the baseline was made
        with it. Another recipe is tried at the baseline's setting.
    video_recipe
        The recipe for videos, likewise.
    truth
        A `path,group` table of the copies, in place of the baseline's true pairs.
    tolerance
        How much worse a score may get, from 0 to 1. The default is the baseline's.
    workers
        How many files to read at once, each in a process of its own. The default is one for each
        core, up to 8.
    client
        A Dask client, or a scheduler's address. Its workers then read and compare the files.

    Examples
    --------
    >>> baseline = calib.matrix(["cat.jpg", "cat-copy.jpg"]).save("cats.toml")
    >>> calib.check(baseline).passed
    True
    """
    saved = load_baseline(baseline)
    if tolerance is not None:
        saved = replace(saved, tolerance=tolerance)
    tried = saved.config if config is None else as_config(config)
    for kind, given in zip(KINDS, (recipe, video_recipe), strict=True):
        if given is not None:
            tried = _with_recipe(tried, chosen_recipe(given, kind), must_fit=config is not None)
    now = matrix(saved.files, config=tried, truth=truth, workers=workers, client=client)
    if now.from_truth:
        saved = replace(saved, related=now.related, from_truth=True)
    changes: list[Change] = []
    improvements: list[Change] = []
    for change, is_better in _changes(saved, now):
        (improvements if is_better else changes).append(change)
    now = replace(now, related=saved.related, from_truth=saved.from_truth)
    return Check(changes, now, improvements=improvements)


def _with_recipe(config: Config, recipe: Recipe, *, must_fit: bool) -> Config:
    """The config with another recipe for one kind. If it `must_fit`, that is its own already.

    The rule keeps its `th` if the new hashes have about as many bits, and else gets the customary.
    """
    rule = config.rules.get(recipe.kind)
    if rule is None:
        raise BadInput(
            f"There are no {NOUNS[recipe.kind]} to try {recipe.name} on. Leave "
            f"{option(RECIPE_OPTIONS[recipe.kind])} out."
        )
    if must_fit:
        rule.require_recipe(recipe.name)
    if rule.recipe == recipe.name:
        return config
    keeps_th = not rule.weights and rule.metric.scale.counts_as(recipe.metric.scale)
    other = Rule.customary(recipe).adjusted(
        rule.th if keeps_th else None, rule.cutoff, rule.direction
    )
    return Config.of([*config.rules.values(), other])


def _changes(saved: Baseline, now: Matrix) -> Iterator[tuple[Change, bool]]:
    """Yield the cells that got worse, and those whose verdict came right, with True for those."""
    lines = {kind: rule.line for kind, rule in now.config.rules.items()}
    old_lines = lines | {kind: rule.line for kind, rule in saved.config.rules.items()}
    comparable = [kind for kind in now.config.rules if _scores_compare(saved, now, kind)]
    names = now.names
    for i, j in permutations(range(len(names)), 2):
        before, after = saved.scores[i, j], now.scores[i, j]
        true_pair = bool(saved.related[i, j])
        matched = round(before, DIGITS) >= round(old_lines[now.kinds[i]], DIGITS)
        matches = after >= lines[now.kinds[i]]
        worse_by = round(before - after if true_pair else after - before, DIGITS - 1)
        is_better = False
        if matched != matches and matched == true_pair:
            reason = "fell below the cutoff" if true_pair else _REACHED
        elif worse_by > saved.tolerance and now.kinds[i] in comparable:
            reason = f"{'fell' if true_pair else 'rose'} by more than {saved.tolerance:g}"
        elif math.isnan(after) and not math.isnan(before):
            reason = "can no longer be compared"
        elif matched != matches:
            reason = "is now found" if true_pair else "no longer reaches the cutoff"
            is_better = True
        else:
            continue
        change = Change(
            a=names[i],
            b=names[j],
            true_pair=true_pair,
            before=_none_if_nan(before),
            after=_none_if_nan(after),
            reason=reason,
        )
        yield change, is_better


def _scores_compare(saved: Baseline, now: Matrix, kind: Kind) -> bool:
    """Whether the tolerance applies to a kind's scores. If not, only their verdicts compare.

    Another verifier gives other scores, as does another recipe. Without a truth, the scores are all
    that another recipe can be judged by.
    """
    before, after = saved.config.rules.get(kind), now.config.rules[kind]
    if before is None:
        return True
    is_alike = before.recipe == after.recipe and bool(before.weights) == bool(after.weights)
    return not before.evidence.converted_from and (is_alike or not saved.from_truth)


def _none_if_nan(score: float) -> float | None:
    return None if math.isnan(score) else float(score)
