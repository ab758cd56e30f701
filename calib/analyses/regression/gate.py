"""Recomputes a saved matrix, and finds the cells that got worse."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from calib.analyses.regression.baseline import DIGITS, load_baseline
from calib.analyses.regression.matrix import Matrix, matrix
from calib.execution.cluster import Client
from calib.plots.style import Axes
from calib.rules.config import Config
from calib.store.workspace import PathLike
from calib.text.tables import to_html


@dataclass(frozen=True)
class Change:
    """The score of `a` against `b` got worse. None is no score at all."""

    a: str
    b: str
    true_pair: bool
    before: float | None
    after: float | None
    reason: str

    def __str__(self) -> str:
        before, after = ("none" if s is None else f"{s:.3f}" for s in (self.before, self.after))
        pair = "a true pair" if self.true_pair else "an unrelated pair"
        return f"{self.a} in {self.b}: {before} to {after}; {pair} {self.reason}"


@dataclass(frozen=True, eq=False)
class Check:
    changes: list[Change]
    matrix: Matrix

    @property
    def passed(self) -> bool:
        return not self.changes

    @property
    def summary(self) -> str:
        size = len(self.matrix.files)
        verdict = "Passed: none" if self.passed else f"Failed: {len(self.changes):,}"
        return f"{verdict} of {size * (size - 1):,} cells got worse ({self.matrix.summary})."

    def to_frame(self) -> pd.DataFrame:
        """One row for each of the `changes`."""
        return pd.DataFrame(self.changes, columns=list(Change.__annotations__))

    def plot(self, ax: Axes | None = None) -> Axes:
        return self.matrix.plot(ax)

    def _repr_html_(self) -> str:
        return to_html(self.summary, *map(str, self.changes))


def check(
    baseline: PathLike,
    *,
    config: Config | PathLike | None = None,
    tolerance: float | None = None,
    workers: int | None = None,
    client: Client | None = None,
) -> Check:
    """Fingerprints a baseline's files afresh, with its own rule or with `config`'s.

    A missing or unreadable file raises `UnreadableFile`.
    """
    saved = load_baseline(baseline)
    if tolerance is not None:
        saved = replace(saved, tolerance=tolerance)
    now = matrix(saved.files, config=config or saved.config, workers=workers, client=client)
    lines = {kind: rule.line for kind, rule in now.config.rules.items()}
    old_lines = lines | {kind: rule.line for kind, rule in saved.config.rules.items()}
    names, changes = now.names, []
    for i, j in np.argwhere(~np.eye(len(names), dtype=bool)).tolist():
        before, after, true_pair = saved.scores[i, j], now.scores[i, j], bool(saved.related[i, j])
        matched = round(before, DIGITS) >= round(old_lines[now.kinds[i]], DIGITS)
        matches = after >= lines[now.kinds[i]]
        worse_by = round(before - after if true_pair else after - before, DIGITS - 1)
        if matched != matches and matched == true_pair:
            reason = "fell below the cutoff" if true_pair else "reached the cutoff"
        elif worse_by > saved.tolerance:
            reason = f"{'fell' if true_pair else 'rose'} by more than {saved.tolerance:g}"
        elif math.isnan(after) and not math.isnan(before):
            reason = "can no longer be compared"
        else:
            continue
        changes.append(Change(names[i], names[j], true_pair, _known(before), _known(after), reason))
    return Check(changes, replace(now, related=saved.related))


def _known(score: float) -> float | None:
    return None if math.isnan(score) else float(score)
