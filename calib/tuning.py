"""The result of a sweep: the recommendation, its evidence, and the ways to show and export it."""

from __future__ import annotations

import datetime
import html
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from calib import plots
from calib.calibration import wording
from calib.calibration.advice import Decision
from calib.calibration.certify import CONFIDENCE
from calib.calibration.estimates import Curve, Estimate
from calib.calibration.forecast import GROWTHS, forecast
from calib.calibration.labels import Answer, describe_sources
from calib.calibration.spread import Spread
from calib.calibration.targets import Target
from calib.config import Config
from calib.errors import NoThreshold
from calib.storage.catalog import Catalog
from calib.storage.workspace import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Tuning:
    """`th` is None when no threshold meets the target; `advice` then says what to do.

    Recall is measured among the pairs within `radius` bits. With `labelled`, every figure is about
    the labelled pairs alone.
    """

    recipe: str
    target: Target
    th: int | None
    summary: str
    advice: str
    certified: bool
    exact: bool
    labels: int
    provenance: str
    pictures: int
    rates: Curve = field(repr=False)
    spread: Spread | None = field(default=None, repr=False)
    cutoff: float | None = None  # pictures have none

    @classmethod
    def of(
        cls,
        decision: Decision,
        rates: Curve,
        spread: Spread | None,
        *,
        target: Target,
        catalog: Catalog,
        answers: list[Answer],
    ) -> Tuning:
        return cls(
            **asdict(decision),
            recipe=catalog.recipe.name,
            target=target,
            labels=len(answers),
            provenance=describe_sources(answers),
            pictures=len(catalog.items),
            rates=rates,
            spread=spread,
        )

    @property
    def labelled(self) -> bool:
        return self.spread is None

    @property
    def radius(self) -> int:
        return self.rates.pairs.size - 1

    @property
    def scope(self) -> str:
        return wording.LABELLED_SCOPE if self.labelled else wording.LIBRARY_SCOPE

    @property
    def basis(self) -> str:
        return f"Recipe {self.recipe}; target: {self.target}; labels: {self.provenance or 'none'}."

    @cached_property
    def curve(self) -> pd.DataFrame:
        """One row for each threshold."""
        rates, spread = self.rates, self.spread
        counts = {"th": np.arange(self.radius + 1), "pairs": rates.pairs, "labels": rates.labels}
        frame = pd.DataFrame({**counts, **rates.columns()})
        frame["caveat"] = [wording.caveat(rates, th) for th in range(self.radius + 1)]
        if spread is None:
            return frame
        frame["files_flagged"], frame["largest_group"] = spread.files_flagged, spread.largest_group
        columns = ["group_share", *(f"{name}_without_group" for name in rates.at(0))]
        rest = {
            th: [group.share, *group.rates.at(th).values()]
            for th, group in spread.without_group.items()
        }
        return frame.join(pd.DataFrame(list(rest.values()), list(rest), columns, dtype=float))

    @property
    def customary(self) -> pd.DataFrame:
        """The rows of `curve` for the thresholds that people usually copy."""
        return self.curve[self.curve["th"].isin(wording.CUSTOMARY)]

    @property
    def forecast(self) -> pd.DataFrame:
        """Precision at each threshold in a library `growth` times the size. Empty if `labelled`."""
        frames = [
            pd.DataFrame(
                {"growth": growth, "th": np.arange(self.radius + 1)}
                | forecast(self.rates, growth=growth).columns("precision")
            )
            for growth in GROWTHS
        ]
        return pd.concat(frames, ignore_index=True).iloc[: 0 if self.labelled else None]

    def to_frame(self) -> pd.DataFrame:
        return self.curve.copy()

    def config(self, th: int | None = None) -> Config:
        """The recommended rule, or the uncertified rule for a `th` of your own."""
        chosen = self.th if th is None else th
        if chosen is None:
            raise NoThreshold(f"{self.summary} {self.advice}")
        evidence: dict[str, Any] = {"measured": f"{self.recipe} th={chosen}"}
        if th is None:
            evidence |= {"summary": self.summary, "target": str(self.target), "exact": self.exact}
            evidence["confidence"] = CONFIDENCE if self.certified and not self.exact else None
        evidence |= {
            "scope": self.scope,
            "date": datetime.date.today().isoformat(),
            "pictures": self.pictures,
            "labels": self.labels,
            "label_sources": self.provenance,
            "similar_is_same": self.target.similar_is_same,
            "radius": self.radius,
        }
        if 0 <= chosen <= self.radius:
            evidence |= self.rates.at(chosen) | {"caveat": wording.caveat(self.rates, chosen)}
        return Config(self.recipe, chosen, self.certified and th is None, evidence)

    def export(self, path: PathLike) -> Path:
        return self.config().save(path)

    def tables(self) -> list[wording.Table]:
        """The sweep and what goes beside it, worded for a terminal or a page."""
        if self.spread is None:
            return wording.labelled_tables(self.rates, self.th)
        return wording.library_tables(self.rates, self.spread, self.th)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Both rates against `th`. On a figure of its own, one against the other goes beside it."""
        if ax is None:
            ax, beside = plots.new_axes(2)
            self.plot_tradeoff(beside)
        for rate, colour, marker, label in (
            (self.rates.precision, plots.BLUE, "o", "Precision"),
            (self.rates.recall, plots.ORANGE, "s", self._recall_name),
        ):
            shown = self._shown(rate)
            plots.rate_by_threshold(
                ax, shown, rate.low, rate.high, colour=colour, marker=marker, label=label
            )
        floor = self.target.value if self.target.kind in ("precision", "recall") else None
        title = f"{self.recipe}: {self.scope}\nlabels: {self.provenance or 'none'}"
        plots.finish_rates(ax, th=self.th, floor=floor, title=title)
        return ax

    def plot_tradeoff(self, ax: Axes | None = None) -> Axes:
        ax = ax or plots.new_axes()[0]
        precision, recall = self._shown(self.rates.precision), self._shown(self.rates.recall)
        plots.precision_against_recall(ax, precision, recall, th=self.th, xlabel=self._recall_name)
        return ax

    def _repr_html_(self) -> str:
        return (
            f"<p><b>{html.escape(self.summary)}</b></p><p>{wording.prose_html(self.advice)}</p>"
            f"<p>{html.escape(self.basis)}</p>" + "".join(t.to_html() for t in self.tables())
        )

    @property
    def _recall_name(self) -> str:
        return "Recall" if self.labelled else f"Recall within {self.radius} bits"

    def _shown(self, rate: Estimate) -> NDArray[np.float64]:
        # Over labelled pairs a rate is a plain count, however few they are.
        return rate.value if self.labelled else np.where(rate.useful, rate.value, np.nan)
