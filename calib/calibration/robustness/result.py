"""Recall for each kind of edit. Edits cannot show false matches, so it recommends nothing."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.calibration.histogram import Histogram, histogram_of
from calib.calibration.rates import proportion, rate_text
from calib.calibration.robustness.copies import TRIALS
from calib.collection.collection import Collection
from calib.collection.resolution import with_verifier
from calib.collection.unread import note_unread
from calib.core.deferred import pd
from calib.core.media.kinds import NOUNS
from calib.core.metrics.settings import Setting
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.recipe import Recipe, without_folder
from calib.core.recipes.registry import hashing_recipe
from calib.core.recipes.suggestions import for_edits
from calib.core.rules.rule import Rule
from calib.errors import BadInput, UnreadableFile
from calib.execution.batch import Job
from calib.plots.charts import bars_by_edit
from calib.plots.heat_maps import recall_by_edit
from calib.plots.style import Axes, Inches, Panel, caption, draw, png, set_title
from calib.stats.estimates import Estimate
from calib.stats.pair_ranks import item_keys
from calib.store.workspace import output_folder
from calib.text.commands import command, option
from calib.text.tables import Table, to_html

# An edit counts as mostly missed below this recall.
_MISSED = 0.5
_INCHES = 9.6, 4.4
_INCHES_WITH_VERIFIED = 9.6, 7.6
_MOST_COLUMNS = 8
_PLOT_NAMES = {"image": "robustness.png", "video": "robustness-video.png"}
# A model is slow, so it gets fewer pictures, and fewer still if it embeds each in several ways.
_EMBEDDED_PICTURES = 25
_FEWEST_EMBEDDED = 4


class VerifiedRecall(NamedTuple):
    """The verified rule at that `setting` still matches `found[edit]` files with their copy.

    Its weights were `fitted` to the library, or else they are the starting ones.
    """

    setting: Setting
    fitted: bool
    found: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Robustness:
    """The share of edited copies that each threshold finds. `Library.robustness` gives it.

    Attributes
    ----------
    edits
        The names of the edits.
    files
        The number of files that were edited.
    found
        `found[edit, th]` of them still match their copy; for videos, at `cutoff`. For pictures,
        that is by the hash alone.
    verified
        In a library that was scanned with patches, the `setting` of the verified rule, and the
        copies that it has `found` for each edit. Otherwise it is None.
    """

    edits: Sequence[str]
    files: int
    found: NDArray[np.int64]
    recipe: Recipe
    histogram: Histogram
    collection_options: Mapping[str, Any]  # they name its files in a suggested command
    verified: VerifiedRecall | None = None
    imported: bool = False

    certified = False

    @property
    def cutoff(self) -> float | None:
        """The customary cutoff, for videos. Pictures have None."""
        return Rule.customary(self.recipe).cutoff

    @property
    def summary(self) -> str:
        """The result, in words."""
        share = self.found[:, self._customary_th].sum() / (self.files * len(self.edits))
        by_hash = (
            "Edits show what copies need, not which threshold is safe: only labels can show false "
            f"matches. At the customary {Rule.customary(self.recipe).setting}, which is not "
            f"certified, {self._hash_name} finds {share:.0%} of these edited copies."
        )
        if self.verified is None:
            return by_hash
        weights = "this library's" if self.verified.fitted else "the starting"
        return (
            f"{by_hash} The verified rule, with patches and {weights} weights, finds "
            f"{self.verified.found.mean() / self.files:.0%} at {self.verified.setting}."
        )

    @property
    def advice(self) -> str:
        """The next step, in words."""
        missed = self._mostly_missed(self.found[:, self._customary_th])
        labelling = command("label", **self.collection_options)
        text = f"To find a threshold that is safe, run {labelling}."
        if self.verified:
            return f"{self._misses_of_both(missed, self.verified)}{text}"
        if not missed:
            return text
        remedy = for_edits(self.recipe, imported=self.imported)
        return f"It misses most copies after: {', '.join(missed)}. {remedy}{text}"

    @property
    def table(self) -> Table:
        scale = self.recipe.metric.scale
        ths = sorted({self._customary_th // 2, self._customary_th, scale.radii[0]})
        rows = [
            [edit, *(rate_text(recall, th, counted=True) for th in ths)]
            for edit, recall in zip(self.edits, self._recalls, strict=True)
        ]
        columns = ["Edit", *(f"th={th}" for th in ths)]
        note = "Brackets hold 95% intervals."
        if self.verified:
            columns.append("Verified rule")
            for edit, row in enumerate(rows):
                row.append(rate_text(self._recall_of(self.verified.found), edit, counted=True))
            note += f" Each th is the hash alone. The verified rule is at {self.verified.setting}."
        return Table(self._title, columns, rows, note=note)

    def to_frame(self) -> pd.DataFrame:
        """One row for each edit and `th`. Its `recall` is that of the hash alone.

        With patches, `verified_recall` is that of the verified rule, whatever the row's `th` is.
        """
        ths = np.arange(self.found.shape[1])
        settings = {"th": ths} | ({"cutoff": self.cutoff} if self.cutoff else {})
        rest = {"files": self.files, "certified": False}
        frames = [
            pd.DataFrame({"edit": edit} | settings | recall.columns("recall") | rest)
            for edit, recall in zip(self.edits, self._recalls, strict=True)
        ]
        frame = pd.concat(frames, ignore_index=True)
        if self.verified is None:
            return frame
        by_edit = self._recall_of(self.verified.found).columns("verified_recall")
        return frame.join(pd.DataFrame(by_edit, index=list(self.edits)), on="edit")

    @property
    def panels(self) -> list[Panel]:
        panels = [self._plot_recall, self.histogram.panels()[0]]
        return [*panels, partial(self._plot_verified, self.verified)] if self.verified else panels

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a heat map of each edit's recall over `th`, and beside it the library's histogram.

        With patches, a third panel sets the verified rule beside the hash alone.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw the first panel on. The default is a new figure, with all
            the panels.

        Examples
        --------
        >>> ax = lib.robustness(sample=2, progress=False).plot()
        """
        return draw(self.panels, ax, self.histogram.library, inches=self._inches)

    def write_plot(self, folder: Path) -> Path:
        path = output_folder(folder) / _PLOT_NAMES[self.recipe.kind]
        path.write_bytes(png(self.panels, inches=self._inches))
        return path

    def _plot_recall(self, ax: Axes) -> Axes:
        scale = self.recipe.metric.scale
        loosest = self.found.shape[1] - 1
        stride = scale.step * math.ceil((loosest // scale.step + 1) / _MOST_COLUMNS)
        ths = list(range(self._customary_th % stride, loosest + 1, stride))
        recall_by_edit(ax, self.found[:, ths] / self.files, edits=self.edits, ths=ths)
        set_title(ax, "The share of edited copies found")
        ax.set_xlabel(f"Threshold th ({scale.unit}): higher is looser")
        caption(ax, f"{self._title}{', by the hash alone' if self.verified else ''}.")
        return ax

    def _plot_verified(self, verified: VerifiedRecall, ax: Axes) -> Axes:
        found = {
            f"Hash alone, th={self._customary_th}": self.found[:, self._customary_th],
            f"Verified rule, {verified.setting}": verified.found,
        }
        recalls = {name: np.array(astuple(self._recall_of(each))) for name, each in found.items()}
        bars_by_edit(ax, self.edits, recalls, title="What checking the pixels adds to the hash")
        return ax

    def _mostly_missed(self, found: NDArray[np.int64]) -> list[str]:
        return list(compress(self.edits, found < _MISSED * self.files))

    def _misses_of_both(self, by_hash: Sequence[str], verified: VerifiedRecall) -> str:
        """Sentences, each with a space after it, on the edits that either rule mostly misses."""
        missed = {
            "The hash alone": by_hash,
            "The verified rule": self._mostly_missed(verified.found),
        }
        return "".join(
            f"{rule} misses most copies after: {', '.join(edits)}. "
            for rule, edits in missed.items()
            if edits
        )

    def _repr_html_(self) -> str:
        return to_html(
            self.summary, self.advice, library=self.histogram.library, tables=[self.table]
        )

    @property
    def _customary_th(self) -> int:
        return self.recipe.metric.scale.customary

    @property
    def _hash_name(self) -> str:
        return f"{self.recipe.name} alone" if self.verified else self.recipe.name

    @property
    def _inches(self) -> Inches:
        return _INCHES_WITH_VERIFIED if self.verified else _INCHES

    @property
    def _title(self) -> str:
        noun = NOUNS[self.recipe.kind]
        at = f", cutoff={self.cutoff:g}" if self.cutoff else ""
        recipe = without_folder(self.recipe.name)
        return f"Edited copies found, of {self.files:,} {noun} ({recipe}{at})"

    @cached_property
    def _recalls(self) -> list[Estimate]:
        return list(map(self._recall_of, self.found))

    def _recall_of(self, found: NDArray[np.int64]) -> Estimate:
        return proportion(found, np.full(found.size, self.files))


def try_edits(
    collection: Collection, *, sample: int | None, seed: int, progress: bool
) -> Robustness:
    """Edit a sample of the files in every way, and count the copies that each threshold finds."""
    if sample is not None and sample < 1:
        raise BadInput(f"A sample of {sample} files is too few. Give 1 or more, or leave it out.")
    catalog = collection.catalog
    recipe = hashing_recipe(collection.recipe.name)
    trial = TRIALS[collection.kind]
    files = trial.files
    if recipe.embedder:
        files = max(_EMBEDDED_PICTURES // recipe.metric.options.transforms, _FEWEST_EMBEDDED)
    drawn = np.argsort(item_keys(catalog.contents, seed=seed))[: sample or files]
    paths = [catalog.name(catalog.contents[item]) for item in drawn.tolist()]
    described = recipe.for_any_rule() if collection.patches else recipe
    job = Job(catalog.settings.root, [described], partial(trial.make_copies, seed=seed))
    unread = {}
    tried = []
    for path, outcome in job.run(paths, collection.executor, "Editing" if progress else ""):
        if isinstance(outcome, UnreadableFile):
            unread[path] = outcome.reason
        elif isinstance(outcome, list) and outcome[0].hash:
            tried.append(outcome)
    note_unread(unread, tried=len(paths), root=job.root, what="sample")
    if not tried:
        raise BadInput(
            f"The sampled videos all open with flat frames. Give a larger {option('sample')}."
        )
    return Robustness(
        edits=tuple(trial.edits),
        files=len(tried),
        found=_count_found(collection, tried),
        recipe=recipe,
        histogram=histogram_of(collection, {}),
        collection_options=collection.command_options,
        verified=_try_verified(collection, tried) if collection.patches else None,
        imported=catalog.settings.imported,
    )


def _count_found(collection: Collection, tried: Sequence[list[Fingerprint]]) -> NDArray[np.int64]:
    """Count the copies that match, as `[edit, th]`. Each list has an original, then its copies."""
    matcher = collection.matcher
    ths = range(collection.metric.scale.radii[1] + 1)
    lines = [matcher.line(matcher.customary._replace(th=th)) for th in ths]
    found = np.zeros((len(tried[0]) - 1, len(ths)), np.int64)
    for original, *copies in tried:
        older = replace(original, mtime_ns=0)
        for edit, copy in enumerate(copies):
            if copy.hash:
                newer = replace(copy, mtime_ns=1)
                [scores] = matcher.scores([older, newer], ths).deciding
                found[edit] += scores >= lines
    return found


def _try_verified(collection: Collection, tried: Sequence[list[Fingerprint]]) -> VerifiedRecall:
    """Count the copies that the verified rule matches, at the cutoff that needs no labels."""
    rule = with_verifier(collection, collection.customary)
    verified = collection.under(rule.weights)
    matched = [
        [
            bool(copy.hash) and verified.matcher.matches(original, copy, rule.setting)
            for copy in copies
        ]
        for original, *copies in tried
    ]
    return VerifiedRecall(rule.setting, fitted=bool(verified.fit), found=np.sum(matched, axis=0))
