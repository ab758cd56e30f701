"""The recall of a plain `th` among all that any proposer finds, on made-up libraries."""

from dataclasses import dataclass

import numpy as np
import pytest

from calib.search.strata import Strata
from calib.stats.estimates import LabelledSame, estimate
from calib.stats.far_sample import FAR_LABELS, FarSample, weighted_misses
from calib.stats.planner import plan_rough_count
from calib.stats.sampling import BottomK, Sample
from calib.stats.verdict import Verdict

RADIUS = 16
# (distance, similarity): (true pairs, false pairs). Chance pairs swamp the copies near the radius.
REPOSTS = {
    (0, 0.99): (350, 10),
    (4, 0.99): (250, 10),
    (8, 0.9): (200, 20),
    (8, 0.01): (0, 150),
    (12, 0.9): (120, 10),
    (12, 0.3): (20, 60),
    (12, 0.01): (0, 2500),
    (16, 0.9): (110, 10),
    (16, 0.01): (0, 6000),
    (30, 0.9): (700, 40),
    (30, 0.3): (80, 300),
}


@dataclass
class Library:
    """Pair k is of the items 2k and 2k + 1."""

    distance: np.ndarray
    similarity: np.ndarray
    true: np.ndarray

    @classmethod
    def of(cls, bands):
        sizes = [sum(counts) for counts in bands.values()]
        distance, similarity = np.repeat(list(bands), sizes, axis=0).T
        true = np.concatenate([np.repeat([True, False], counts) for counts in bands.values()])
        return cls(distance.astype(int), similarity, true)

    def recall(self, th):
        return self.true[self.distance <= th].sum() / self.true.sum()

    def rows(self, chosen, cells):
        pairs = np.flatnonzero(chosen)
        return np.column_stack([2 * pairs, 2 * pairs + 1, cells]).astype(np.int32)

    def answer(self, sample, row):
        is_true = self.true[sample.bottom_k.pairs[row, 0] // 2]
        sample.verdicts[row] = Verdict.SAME if is_true else Verdict.DIFFERENT

    def samples(self, seed, *, each=12, far_labels=FAR_LABELS):
        """The plain sample with so many answers at `each` distance, and that of the far pairs."""
        keys = np.random.default_rng(seed).integers(2**64, size=2 * self.true.size, dtype=np.uint64)
        strata = Strata.of_pictures(np.bincount(self.distance, minlength=65), radius=RADIUS)
        near = self.distance <= RADIUS
        plain = Sample(BottomK.gather([self.rows(near, self.distance[near])], keys, strata))
        for start, end in zip(plain.bottom_k.starts, plain.bottom_k.starts[1:], strict=False):
            for row in range(start, min(start + each, end)):
                self.answer(plain, row)

        steps = strata.grid.steps(self.distance)
        is_far = (steps >= strata.first_far_step) & (self.similarity >= 0.1)
        far_strata, cells = Strata.of_far_pairs(
            strata.grid, self.similarity[is_far], steps=steps[is_far]
        )
        rows = self.rows(is_far, cells)
        far = Sample(BottomK.gather([rows], keys, far_strata))
        while far_labels and (step := plan_rough_count(far, labels=far_labels)).items:
            self.answer(far, step.row)
        return plain, FarSample(far, rows, strata.first_far_step)


def test_twenty_labels_give_the_recall_among_all_that_is_proposed():
    library = Library.of(REPOSTS)
    samples = [library.samples(seed) for seed in range(60)]
    assert {far.sample.labels for _, far in samples} == {20}
    for th in (0, 8):
        recalls = [estimate(plain, far=far, only=th).recall for plain, far in samples]
        value, low, high = np.array([(r.value[th], r.low[th], r.high[th]) for r in recalls]).T
        true = library.recall(th)
        assert np.mean((low <= true) & (true <= high)) >= 0.95
        assert np.mean(value) == pytest.approx(true, abs=0.015)
        assert np.mean(abs(value - true) <= 0.05) >= 0.8 and np.median(high - low) < 0.3
    # The hash's own recall is far too high.
    assert np.mean([estimate(plain, only=8).recall.value[8] for plain, _ in samples]) > 0.7


def test_the_far_pairs_leave_the_precision_alone():
    plain, far = Library.of(REPOSTS).samples(0)
    with_far, alone = estimate(plain, far=far), estimate(plain)
    assert np.array_equal(with_far.precision.value, alone.precision.value)
    assert alone.by_definition[RADIUS] and not with_far.by_definition.any()


def test_without_their_labels_the_recall_is_unknown_and_its_interval_still_holds():
    library = Library.of(REPOSTS)
    plain, far = library.samples(0, far_labels=0)
    recall = estimate(plain, far=far).recall
    assert np.isnan(recall.value[8]) and recall.low[8] < library.recall(8) < recall.high[8]


def test_a_duplicate_is_counted_once_however_many_samples_and_labels_have_it():
    library = Library.of(
        {(0, 0.99): (6, 0), (14, 0.9): (2, 1), (14, 0): (0, 150), (30, 0.9): (4, 2)}
    )
    plain, far = library.samples(0, each=200)
    items = library.rows(library.true, np.zeros(12))[:, :2].astype(np.int64)
    matched = library.distance[library.true] <= np.arange(RADIUS + 1)[:, None]
    curve = estimate(plain, far=far, known=LabelledSame(items, matched))
    assert far.first_step == 14 and curve.all_labelled
    for rate in (curve.recall.low, curve.recall.value, curve.recall.high):
        assert rate[[0, 14]] == pytest.approx([6 / 12, 8 / 12])
    assert weighted_misses(plain, far, 0)[1].tolist() == [1] * 6


def test_copies_that_do_not_look_alike_are_still_counted_where_the_plain_sample_meets_them():
    library = Library.of({(0, 0.99): (300, 0), (14, 0.01): (300, 0), (30, 0.9): (300, 0)})
    plain, far = library.samples(0)
    assert estimate(plain, far=far).recall.value[0] == pytest.approx(1 / 3)
