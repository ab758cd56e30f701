"""Compares recipes on libraries whose truth is known, with calib's own code."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.memory_store import MemoryStore
from benchmarks.simulation import Known, coverage
from calib.calibration.ranking import scores
from calib.calibration.ranking.stages import PooledSample, RecipeSample
from calib.calibration.ranking.task import RankingTask
from calib.core.rules.target import Target
from calib.labelling.labels import Source
from calib.labelling.session import Session, ask
from calib.search.strata import Strata
from calib.stats.certify import certify
from calib.stats.pair_ranks import item_keys
from calib.stats.sampling import BottomK


class Outcome(NamedTuple):
    """One simulated ranking.

    `held` has, for precision, recall and duplicates, whether each interval held the truth.
    """

    labels: int
    apart: int  # the labels that calibrating each recipe takes, shared as they are
    share: float  # the leader's duplicates, over the best recipe's
    best_named: bool  # the best recipe is the leader or one of its rivals
    held: list[list[bool]]
    wrong_certificate: bool  # for the leader, labelled on from there


@dataclass(eq=False)
class Race:
    """One library under several recipes, which share its contents."""

    knowns: Sequence[Known]
    target: float

    @classmethod
    def level(cls, target: float, *, recipes: int = 4, true: int = 3000) -> "Race":
        """Recipes of equal merit, whose precision falls slowly through the target."""
        rng = np.random.default_rng(0)
        false = 20_000
        items = np.arange(2 * (true + false))
        groups = np.where(items < 2 * true, items - items % 2, items)
        contents = [item.to_bytes(4) for item in items.tolist()]
        knowns = []
        for _ in range(recipes):
            apart = np.append(rng.poisson(rng.gamma(2, 3, true)), rng.binomial(64, 0.3, false))
            near = np.column_stack([items.reshape(-1, 2), apart])[apart <= 16].astype(np.int32)
            strata = Strata.of_pictures(np.bincount(apart, minlength=65), radius=16)
            knowns.append(Known(contents, groups, strata=strata, near=near))
        return cls(knowns, target)

    @cached_property
    def contents(self) -> list[bytes]:
        return list(self.knowns[0].contents)

    @cached_property
    def truth(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each recipe's duplicates and recall at its best setting."""
        finds = [_best_finds(known, self.target) for known in self.knowns]
        found = np.array(list(map(len, finds)), float)
        return found, found / (len(set().union(*finds)) or np.nan)

    def run(self, seed: int, *, budget: int | None = None, follow: bool = True) -> Outcome:
        """Ranks the recipes. With `follow`, it then calibrates the leader, and each by itself."""
        keys = item_keys(self.contents, seed=seed)
        items = np.arange(len(self.contents))
        lowest = [BottomK.gather([known.near], keys, known.strata) for known in self.knowns]
        pooled = PooledSample([RecipeSample(bottom_k, items) for bottom_k in lowest], self.contents)
        store = MemoryStore()
        same = self.knowns[0].same
        target = Target.of(precision=self.target)
        session = Session(
            store,
            lambda answers: RankingTask(pooled, answers, target),
            source=Source.TRUTH,
            budget=budget,
        )
        labels = ask(session, same).asked
        result = scores.score_recipes(session.task.stage())
        leader = result.order[0]
        found, recall = self.truth
        precision = np.array(
            [
                known.precision[setting.th] if setting else np.nan
                for known, setting in zip(self.knowns, result.settings, strict=True)
            ]
        )
        rates = (result.precision, precision), (result.recall, recall), (result.duplicates, found)
        held = [coverage([rate], truth).astype(bool).tolist() for rate, truth in rates]
        apart = MemoryStore()
        wrong = False
        if follow:
            for known in self.knowns:
                ask(known.start(target, seed, store=MemoryStore(apart.held)), same)
            known = self.knowns[leader]
            following = known.start(target, seed, store=store)
            ask(following, same)
            best = certify(following.task.sample, precision=self.target).best
            wrong = best is not None and known.misses(known.strata.candidates[best], self.target)
        share = found[leader] / found.max() if found.any() else np.nan
        named = not found.any() or bool(result.rivals[found == found.max()].any())
        return Outcome(
            labels=labels,
            apart=len(apart.held),
            share=share,
            best_named=named,
            held=held,
            wrong_certificate=wrong,
        )


def _best_finds(known: Known, target: float) -> set[tuple[int, ...]]:
    """The true pairs that are matched by the best setting that meets the target."""
    candidates = known.strata.candidates
    good = candidates[known.precision[candidates] >= target - 1e-12]
    if not good.size:
        return set()
    best = good[known.found[good].argmax()]
    true = known.near[known.groups[known.near[:, 0]] == known.groups[known.near[:, 1]]]
    matched = true[known.strata.matches[best, true[:, 2]], :2]
    return set(map(tuple, np.sort(matched).tolist()))
