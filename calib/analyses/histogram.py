"""The distance histogram and its valley."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calib import plots
from calib.recipes.registry import without_folder
from calib.search.scale import MISMATCH, Scale

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def find_valley(
    counts: NDArray[np.int64], *, exact_within: int, width: int | None = None
) -> int | None:
    """The lowest point between the duplicates' hump and the bulk of unrelated pairs, if clear.

    Clear means at most half as high as the hump, by more than three standard deviations of
    counting noise. Sampled counts are too noisy to hold one.
    """
    # Bins of an even width hide the empty odd distances of median hashes.
    width = width or Scale(counts.size - 1).step
    bins = np.add.reduceat(counts, np.arange(0, counts.size, width))
    # Unrelated pairs centre on half the bits, even where duplicates outnumber them.
    quarter = bins.size // 4
    bulk = quarter + int(bins[quarter:].argmax())
    near = bins[: min(bulk, (exact_within + 1) // width)]
    if not near.size:
        return None
    hump = np.maximum.accumulate(near)
    rim = np.minimum(hump, bins[bulk])
    clear = (2 * near <= rim) & (rim - near > 3 * np.sqrt(rim + near))
    if not clear.any():
        return None
    floor = np.flatnonzero(clear & (near == near[clear].min()))
    return int(floor[(floor.size - 1) // 2]) * width


def sampling_note(scale: Scale, *, exact_within: int) -> str:
    """A sentence to add, if any count is an estimate."""
    note = f" The counts are exact up to {scale.span(exact_within)}, and sampled beyond."
    return note * (exact_within < scale.most)


@dataclass(frozen=True, eq=False)
class Histogram:
    """`counts[d]` pairs of distinct pictures lie d apart; beyond `exact_within`, by a sample.

    `same` and `different` count the labelled pairs likewise; `provenance` says who labelled them.
    """

    recipe: str
    scale: Scale
    pictures: int
    counts: NDArray[np.int64]
    exact_within: int
    same: NDArray[np.int64]
    different: NDArray[np.int64]
    provenance: str = ""

    def __post_init__(self) -> None:
        for array in (self.counts, self.same, self.different):
            array.setflags(write=False)

    @cached_property
    def valley(self) -> int | None:
        within = min(self.exact_within, self.scale.loosest)
        return find_valley(self.counts, exact_within=within, width=self.scale.step)

    @property
    def bar(self) -> int:
        """How many distances one bar of a chart holds."""
        return self.scale.step if self.scale.quantity else 1

    @property
    def has_labels(self) -> bool:
        return bool(self.same.any() or self.different.any())

    @property
    def summary(self) -> str:
        hint = "There is no clear valley, so only labels can show where duplicates end."
        if self.valley is not None:
            place = self.scale.span(self.valley)
            hint = f"There is a valley at {place}: a hint, for labels to confirm."
        return (
            f"{self.pictures:,} pictures make {self.counts.sum():,} pairs ({self.recipe}). {hint}"
            + sampling_note(self.scale, exact_within=self.exact_within)
        )

    def panels(self, th: int | None = None) -> Sequence[plots.Panel]:
        """With the pairs that `th` matches picked out."""
        every: plots.Panel = partial(self._plot_all, th)
        return [every, self.plot_labelled][: 1 + self.has_labels]

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        columns: dict[str, NDArray[Any]] = {
            "distance": np.arange(self.counts.size),
            "pairs": self.counts,
        }
        if self.exact_within < self.counts.size - 1:
            columns["sampled"] = columns["distance"] > self.exact_within
        if self.has_labels:
            columns |= {"labelled_same": self.same, "labelled_different": self.different}
        return pd.DataFrame(columns)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws all pairs. On a figure of its own, the labelled pairs get a second panel."""
        return plots.draw(self.panels(), ax)

    def _plot_all(self, th: int | None, ax: Axes) -> Axes:
        title = f"All pairs of {self.pictures:,} pictures ({without_folder(self.recipe)})"
        counts, scale = self.counts, self.scale
        if scale == MISMATCH:
            title += f"\nThe {counts[-1]:,} that do not align are left out"
            counts = counts[: scale.loosest + 1]
        plots.pair_counts(
            ax,
            counts,
            exact_within=self.exact_within,
            valley=self.valley,
            th=th,
            title=title,
            unit=scale.unit,
            bar=self.bar,
        )
        return ax

    def plot_labelled(self, ax: Axes | None = None) -> Axes:
        ax = ax or plots.new_axes()[0]
        title = f"Labelled pairs, not the library\n{self.provenance}"
        shown = slice(self.scale.loosest + 1 if self.scale == MISMATCH else None)
        plots.labelled_counts(
            ax,
            self.same[shown],
            self.different[shown],
            title=title,
            unit=self.scale.unit,
            bar=self.bar,
        )
        return ax

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self.summary)}</p>"
