"""The result of a second opinion: how many duplicates the library's recipe misses outright."""

import math
from dataclasses import dataclass

import pandas as pd

from calib.analyses.rates import TOO_FEW
from calib.text.tables import to_html


@dataclass(frozen=True)
class Opinion:
    """Of the `candidates`, about `missed` are duplicates: from `missed_low` to `missed_high`.

    Candidates lie beyond `radius` by the library's `recipe`, yet within `second_radius` by the
    `second`. `missed` is NaN with too few labels.
    """

    recipe: str
    radius: int
    second: str
    second_radius: int
    candidates: int
    labels: int
    missed: float
    missed_low: int
    missed_high: int
    settled: bool
    asked: int
    provenance: str
    scope: str  # the two radii, in words
    command: str

    @property
    def summary(self) -> str:
        if not self.candidates:
            return f"No pairs lie {self.scope}, so this second opinion has none to add."
        among = f"{self.candidates:,} pairs lie {self.scope}."
        if self.missed_low == self.missed_high:
            return (
                f"{among} {self.missed_low:,} of them are duplicates that {self.recipe} misses "
                "outright. Each was labelled, so this is exact."
            )
        if math.isnan(self.missed):
            return f"{among} There are {TOO_FEW} to say how many are duplicates."
        return (
            f"{among} About {self.missed:,.0f} of them are duplicates that {self.recipe} misses "
            f"outright (95% interval: {self.missed_low:,} to {self.missed_high:,}), from "
            f"{self.labels:,} labels."
        )

    @property
    def advice(self) -> str:
        if not self.settled:
            return f"`{self.command} --label` asks for the labels that it lacks."
        limit = "Duplicates that both place far apart are still unmeasured."
        if not self.missed_low:
            return limit
        rivals = f"--recipe {self.recipe} --recipe {self.second}"
        return f"`calib recipes {rivals}` shows what another recipe would gain. {limit}"

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([self]).loc[:, :"missed_high"]

    def _repr_html_(self) -> str:
        return to_html(self.summary, self.advice, f"Labels: {self.provenance or 'none'}.")
