"""The histograms of a library of videos: frame distances, and similarities."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from calib import plots
from calib.analyses.histogram import find_valley, sampling_note
from calib.search.scale import Scale

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# A bin runs from its edge up to the next. The last holds a similarity of exactly 1.
EDGES = np.arange(11) / 10


def bins_of(similarity: NDArray[np.float64]) -> NDArray[np.int64]:
    """NaN gets the number after the last bin."""
    return np.where(np.isnan(similarity), EDGES.size, np.digitize(similarity, EDGES) - 1)


@dataclass(frozen=True, eq=False)
class VideoHistogram:
    """`counts[d]` pairs of frames, from two different videos, lie d bits apart.

    Those beyond `exact_within` are sampled. At `th`, `similarities[k]` pairs of videos have a
    similarity from k/10 up to the next tenth. `same` and `different` count the labelled pairs
    likewise; `provenance` says who labelled them.
    """

    recipe: str
    videos: int
    counts: NDArray[np.int64]
    exact_within: int
    th: int
    similarities: NDArray[np.int64]
    same: NDArray[np.int64]
    different: NDArray[np.int64]
    provenance: str = ""

    def __post_init__(self) -> None:
        for array in (self.counts, self.similarities, self.same, self.different):
            array.setflags(write=False)

    @property
    def valley(self) -> int | None:
        return find_valley(self.counts, exact_within=self.exact_within)

    @property
    def has_labels(self) -> bool:
        return bool(self.same.any() or self.different.any())

    @property
    def summary(self) -> str:
        hint = "no clear valley" if self.valley is None else f"a valley at {self.valley} bits"
        return (
            f"{self.videos:,} videos make {self.similarities.sum():,} pairs ({self.recipe}); at "
            f"th={self.th}, {self.similarities[1:].sum():,} have a similarity of 0.1 or more. The "
            f"frame distances have {hint}. Only labels can show where duplicates end."
            + sampling_note(Scale(self.counts.size - 1), exact_within=self.exact_within)
        )

    def panels(self, th: int | None = None) -> Sequence[plots.Panel]:
        """With the pairs of frames that lie within `th` picked out."""
        frames: plots.Panel = partial(self.plot_frames, th=th)
        return [frames, self.plot_similarities, self.plot_labelled][: 2 + self.has_labels]

    def to_frame(self) -> pd.DataFrame:
        """The pairs of frames at each `distance`, then the pairs of videos at each `similarity`."""
        import pandas as pd

        frames = {"distance": pd.array(range(self.counts.size), "Int64"), "pairs": self.counts}
        videos = {"similarity": EDGES, "pairs": self.similarities}
        both = pd.concat([pd.DataFrame(frames), pd.DataFrame(videos)], ignore_index=True)
        both = both[["distance", "similarity", "pairs"]]
        if self.exact_within < self.counts.size - 1:
            return both.assign(sampled=both["distance"].fillna(0) > self.exact_within)
        return both

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the frame distances. On a figure of its own, the other panels go beside them."""
        return plots.draw(self.panels(), ax)

    def plot_frames(self, ax: Axes | None = None, *, th: int | None = None) -> Axes:
        ax = ax or plots.new_axes()[0]
        title = f"Pairs of frames from different videos ({self.recipe})"
        plots.pair_counts(
            ax, self.counts, exact_within=self.exact_within, valley=self.valley, th=th, title=title
        )
        return ax

    def plot_similarities(self, ax: Axes | None = None) -> Axes:
        ax = ax or plots.new_axes()[0]
        title = f"All pairs of {self.videos:,} videos, at th={self.th}"
        plots.similarity_counts(ax, self.similarities, title=title)
        return ax

    def plot_labelled(self, ax: Axes | None = None) -> Axes:
        ax = ax or plots.new_axes()[0]
        title = f"Labelled pairs at th={self.th}, not the library\n{self.provenance}"
        plots.labelled_counts(ax, self.same, self.different, title=title)
        plots.similarity_axis(ax)
        return ax

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self.summary)}</p>"
