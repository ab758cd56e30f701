"""The number of pairs at each distance, and the valley between duplicates and the rest."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.collection.collection import Collection
from calib.core.arrays import Floats, Numbers
from calib.core.between import Between
from calib.core.deferred import pd, special
from calib.core.metrics.scale import Scale
from calib.core.recipes.recipe import without_folder
from calib.labelling.labels import Answer, Answers, describe_sources, verdict_of
from calib.plots.charts import labelled_counts, pair_counts, similarity_axis, similarity_counts
from calib.plots.style import Axes, Panel, caption, draw, new_axes
from calib.search.video.index import VideoIndex
from calib.stats.verdict import Verdict
from calib.text.commands import audience
from calib.text.tables import to_html

# A bin of similarities runs from its edge up to the next. The last holds exactly 1.
_EDGES = np.arange(11) / 10
# Counting noise makes a valley in at most this share of the histograms that have none.
_FALSE_VALLEYS = 0.05


def find_valley(counts: Numbers, *, exact_within: int, width: int | None = None) -> int | None:
    """The lowest point between the duplicates' hump and the bulk of unrelated pairs, if clear.

    Clear means under half as high as the hump, by more than counting noise can explain. Sampled
    counts are too noisy to hold one.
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
    # If a bin is truly half as high as the rim, a pair of the two falls into it one time in three.
    # This is the binomial chance that so few do. Any bin could have been the rim of any later one.
    chance = special.betainc(np.maximum(rim, 1), near + 1, 2 / 3)
    clear = chance * max(math.comb(near.size, 2), 1) < _FALSE_VALLEYS
    if not clear.any():
        return None
    floor = np.flatnonzero(clear & (near == near[clear].min()))
    return int(floor[(floor.size - 1) // 2]) * width


@dataclass(frozen=True, eq=False)
class Histogram:
    """The number of pairs of pictures at each distance. `Library.histogram` gives it.

    Attributes
    ----------
    counts
        `counts[d]` pairs of different pictures lie d apart.
    exact_within
        The counts are exact up to this distance. In a very large library, the rest are sampled.
    same
        The pairs that were labelled the same, counted likewise.
    different
        The pairs that were labelled different or similar.
    """

    library: str
    between: Between | None
    recipe: str
    scale: Scale
    files: int
    counts: Numbers
    exact_within: int
    same: Numbers
    different: Numbers
    answers: tuple[Answer, ...] = field(repr=False)

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    @property
    def provenance(self) -> str:
        """Where the labels came from, in words."""
        return describe_sources(self.answers)

    @cached_property
    def valley(self) -> int | None:
        """The distance of the dip after the duplicates' hump. None if there is no clear one."""
        within = min(self.exact_within, self.scale.loosest)
        return find_valley(self.counts, exact_within=within, width=self.scale.step)

    @property
    def summary(self) -> str:
        """What the histogram shows, in words."""
        if self.exact_within >= self.scale.most:
            return self._describe()
        span = self.scale.span(self.exact_within)
        return f"{self._describe()} The counts are exact up to {span}, and sampled beyond."

    def to_frame(self) -> pd.DataFrame:
        """The `pairs` at each `distance`."""
        frame = pd.DataFrame({"distance": range(self.counts.size), "pairs": self.counts})
        if self.exact_within < self.scale.most:
            frame["sampled"] = frame["distance"] > self.exact_within
        return self._with_further_columns(frame)

    def to_dict(self) -> dict[str, Any]:
        """What `calib histogram --json` prints."""
        return {
            "recipe": self.recipe,
            "counts": self.counts.tolist(),
            "valley": self.valley,
            "exact_within": self.exact_within,
            "same": self.same.tolist(),
            "different": self.different.tolist(),
            **self._further_keys(),
        }

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the pairs at each distance, and beside them any labelled ones.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw the first panel on. The default is a new figure, with all
            the panels.

        Examples
        --------
        >>> ax = lib.histogram().plot()
        """
        return draw(self.panels(), ax, self.library)

    def plot_labelled(self, ax: Axes | None = None) -> Axes:
        """Draw the labelled pairs alone.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.

        Examples
        --------
        >>> ax = lib.histogram().plot_labelled()
        """
        ax = ax or new_axes()[0]
        title = "The labelled pairs, not the library"
        labelled_counts(
            ax, self.same, self.different, title=title, unit=self.scale.unit, bar=self.bar
        )
        caption(ax, f"Labels: {self.provenance}.")
        return ax

    def panels(self, th: int | None = None) -> list[Panel]:
        """List the panels of `plot`, with the pairs that `th` matches picked out."""
        every: Panel = partial(self._plot_counts, th=th)
        return [every, self.plot_labelled] if self._has_labels else [every]

    @property
    def bar(self) -> int:
        """How many distances one bar of a chart holds."""
        return self.scale.step if self.scale.quantity else 1

    @property
    def _has_labels(self) -> bool:
        return bool(self.same.any() or self.different.any())

    def _describe(self) -> str:
        hint = (
            "The counts have no clear valley, or dip, so only labels can show where duplicates end."
        )
        if self.valley is not None:
            hint = (
                f"The counts dip at {self.scale.span(self.valley)}. Such a valley hints at where "
                "duplicates end, for labels to confirm."
            )
        pairs = self._pairs_text(self.counts)
        return f"{self.files:,} pictures make {pairs}. {self._distance_text('picture')} {hint}"

    def _distance_text(self, noun: str) -> str:
        """Says what the distance of a pair is, and which recipe it goes by."""
        if self.scale.quantity:
            measure = f"the {self.scale.quantity} of its two fingerprints ({self._recipe_text})"
            return f"The distance of a pair is {measure}."
        return (
            f"Each {noun} has a fingerprint of bits, or 0s and 1s ({self._recipe_text}), and the "
            "distance of a pair is the number of bits that differ."
        )

    def _pairs_text(self, counts: Numbers) -> str:
        pairs = f"{counts.sum():,} pairs"
        return f"{pairs} {self.between}" if self.between else pairs

    @property
    def _recipe_text(self) -> str:
        return without_folder(self.recipe) if audience().shared else self.recipe

    @property
    def _title_start(self) -> str:
        return "Pairs between two folders, of" if self.between else "All pairs of"

    def _with_further_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        labelled = {"labelled_same": self.same, "labelled_different": self.different}
        return frame.assign(**labelled) if self._has_labels else frame

    def _further_keys(self) -> dict[str, Any]:
        return {"unit": self.scale.unit}

    def _plot_counts(self, ax: Axes, *, th: int | None, title: str = "") -> Axes:
        pair_counts(
            ax,
            self.counts,
            exact_within=self.exact_within,
            valley=self.valley,
            th=th,
            title=title or f"{self._title_start} {self.files:,} pictures",
            note=f"Hashed with {without_folder(self.recipe)}.",
            unit=self.scale.unit,
            bar=self.bar,
        )
        return ax

    def _repr_html_(self) -> str:
        return to_html(self.summary, library=self.library)


@dataclass(frozen=True, eq=False)
class VideoHistogram(Histogram):
    """A `Histogram` of videos. Its `counts` are of pairs of frames from two different videos.

    Attributes
    ----------
    th
        The bits within which a frame counts as found, for the `similarities`.
    similarities
        `similarities[k]` pairs of videos have a similarity from k/10 up to the next tenth. `same`
        and `different` are counted in these tenths too.
    """

    th: int
    similarities: Numbers

    def plot_frames(self, ax: Axes | None = None, *, th: int | None = None) -> Axes:
        """Draw the pairs of frames at each distance.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.
        th
            Pick out the pairs within this many bits.

        Examples
        --------
        >>> ax = lib.histogram(kind="video").plot_frames(th=10)
        """
        title = "Pairs of frames from different videos"
        return self._plot_counts(ax or new_axes()[0], th=th, title=title)

    def plot_similarities(self, ax: Axes | None = None) -> Axes:
        """Draw the pairs of videos at each similarity.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.

        Examples
        --------
        >>> ax = lib.histogram(kind="video").plot_similarities()
        """
        ax = ax or new_axes()[0]
        title = f"{self._title_start} {self.files:,} videos, at th={self.th}"
        similarity_counts(ax, self.similarities, title=title)
        return ax

    def plot_labelled(self, ax: Axes | None = None) -> Axes:
        ax = ax or new_axes()[0]
        title = f"The labelled pairs at th={self.th}, not the library"
        labelled_counts(ax, self.same, self.different, title=title)
        similarity_axis(ax)
        caption(ax, f"Labels: {self.provenance}.")
        return ax

    def panels(self, th: int | None = None) -> list[Panel]:
        panels: list[Panel] = [partial(self.plot_frames, th=th), self.plot_similarities]
        return [*panels, self.plot_labelled] if self._has_labels else panels

    def _describe(self) -> str:
        hint = "no clear valley, or dip"
        if self.valley is not None:
            hint = f"a valley, or dip, at {self.valley} bits"
        pairs = self._pairs_text(self.similarities)
        return (
            f"{self.files:,} videos make {pairs}. {self._distance_text('frame')} In "
            f"{self.similarities[1:].sum():,} pairs of videos, a tenth or more of the frames lie "
            f"within {self.th} bits of the other's (th={self.th}). That share is their similarity. "
            f"The frame distances have {hint}. Only labels can show where duplicates end."
        )

    def _with_further_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        videos = pd.DataFrame({"similarity": _EDGES, "pairs": self.similarities, "sampled": False})
        both = pd.concat([frame.astype({"distance": "Int64"}), videos], ignore_index=True)
        return both[["distance", "similarity", *frame.columns[1:]]]

    def _further_keys(self) -> dict[str, Any]:
        return {"th": self.th, "similarities": self.similarities.tolist()}


def histogram_of(collection: Collection, answers: Answers, *, th: int | None = None) -> Histogram:
    """Count a collection's pairs, and its labelled ones. For videos, `th` is that of the frames."""
    index = collection.index
    common: dict[str, Any] = {
        "library": collection.library,
        "between": collection.between,
        "recipe": collection.recipe.name,
        "scale": collection.metric.scale,
        "files": len(collection.catalog.items),
        "counts": index.histogram.counts,
        "exact_within": index.histogram.exact_within,
        "answers": tuple(answers.values()),
    }
    verdicts = np.array([verdict_of(answer, similar_is_same=False) for answer in answers.values()])

    def labelled(edges: NDArray[Any], th: int | None) -> dict[str, Any]:
        measures = index.measure(answers, th)
        return {
            "same": _binned(measures[verdicts == Verdict.SAME], edges),
            "different": _binned(measures[verdicts == Verdict.DIFFERENT], edges),
        }

    if not isinstance(index, VideoIndex):
        return Histogram(**common, **labelled(np.arange(index.histogram.counts.size), th))
    th = collection.customary.adjusted(th, None, None).th
    similarities = np.zeros(_EDGES.size, np.int64)
    for block in index.reaching([th], _EDGES[1]):
        similarities += _binned(block.similarity[:, 0], _EDGES)
    similarities[0] = collection.catalog.pairs - similarities.sum()
    return VideoHistogram(**common, **labelled(_EDGES, th), th=th, similarities=similarities)


def _binned(values: Floats, edges: NDArray[Any]) -> Numbers:
    return np.histogram(values, [*edges, np.inf])[0]
