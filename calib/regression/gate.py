"""Recomputes a saved matrix, and finds the cells that got worse."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import pandas as pd

from calib.core.paths import PathLike
from calib.core.rules.config import Config
from calib.execution.cluster import Client
from calib.plots.style import Axes
from calib.regression.baseline import DIGITS, Baseline, load_baseline
from calib.regression.matrix import Matrix, matrix
from calib.text.tables import Table, to_html

_SHOWN = 10


@dataclass(frozen=True)
class Change:
    """A cell that got worse: the score of `a` against `b`. A score of None is no score at all."""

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
    """

    changes: list[Change]
    matrix: Matrix

    @property
    def passed(self) -> bool:
        """Whether nothing got worse."""
        return not self.changes

    @property
    def summary(self) -> str:
        """The result, in words."""
        size = len(self.matrix.files)
        verdict = "Passed: none" if self.passed else f"Failed: {len(self.changes):,}"
        return f"{verdict} of {size * (size - 1):,} cells got worse ({self.matrix.summary})."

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
    now = matrix(saved.files, config=config or saved.config, workers=workers, client=client)
    return Check(list(_changes(saved, now)), replace(now, related=saved.related))


def _changes(saved: Baseline, now: Matrix) -> Iterator[Change]:
    """Yield the cells that got worse: true pairs that fell, and unrelated ones that rose."""
    lines = {kind: rule.line for kind, rule in now.config.rules.items()}
    old_lines = lines | {kind: rule.line for kind, rule in saved.config.rules.items()}
    # Another verifier gives other scores, so of a converted rule only the verdicts compare.
    converted = [kind for kind, rule in saved.config.rules.items() if rule.evidence.converted_from]
    names = now.names
    for i, j in permutations(range(len(names)), 2):
        before, after = saved.scores[i, j], now.scores[i, j]
        true_pair = bool(saved.related[i, j])
        matched = round(before, DIGITS) >= round(old_lines[now.kinds[i]], DIGITS)
        matches = after >= lines[now.kinds[i]]
        worse_by = round(before - after if true_pair else after - before, DIGITS - 1)
        if matched != matches and matched == true_pair:
            reason = "fell below the cutoff" if true_pair else "reached the cutoff"
        elif worse_by > saved.tolerance and now.kinds[i] not in converted:
            reason = f"{'fell' if true_pair else 'rose'} by more than {saved.tolerance:g}"
        elif math.isnan(after) and not math.isnan(before):
            reason = "can no longer be compared"
        else:
            continue
        yield Change(
            a=names[i],
            b=names[j],
            true_pair=true_pair,
            before=_none_if_nan(before),
            after=_none_if_nan(after),
            reason=reason,
        )


def _none_if_nan(score: float) -> float | None:
    return None if math.isnan(score) else float(score)
