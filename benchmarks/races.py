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
    """`held` has, for precision, recall and duplicates, whether each interval held the truth."""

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
        rng, false = np.random.default_rng(0), 20_000
        items = np.arange(2 * (true + false))
        groups = items - (items % 2) * (items < 2 * true)
        contents, knowns = [item.to_bytes(4) for item in items.tolist()], []
        for _ in range(recipes):
            apart = np.append(rng.poisson(rng.gamma(2, 3, true)), rng.binomial(64, 0.3, false))
            near = np.column_stack([items.reshape(-1, 2), apart])[apart <= 16].astype(np.int32)
            strata = Strata.of_pictures(np.bincount(apart, minlength=65), radius=16)
            knowns.append(Known(contents, groups, strata, near))
        return cls(knowns, target)

    @cached_property
    def contents(self) -> list[bytes]:
        return list(self.knowns[0].contents)

    @cached_property
    def truth(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each recipe's duplicates and recall at its best setting."""
        finds = []
        for known in self.knowns:
            candidates = known.strata.candidates
            good = candidates[known.precision[candidates] >= self.target - 1e-12]
            near = known.near[known.groups[known.near[:, 0]] == known.groups[known.near[:, 1]]]
            inside = (
                good.size and known.strata.matches[good[known.found[good].argmax()]][near[:, 2]]
            )
            finds.append(
                {tuple(pair) for pair in np.sort(near[inside, :2]).tolist()} if good.size else set()
            )
        found = np.array(list(map(len, finds)), float)
        return found, found / (len(set().union(*finds)) or np.nan)

    def run(self, seed: int, *, budget: int | None = None, follow: bool = True) -> Outcome:
        keys, items = item_keys(self.contents, seed=seed), np.arange(len(self.contents))
        pools = [BottomK.gather([known.near], keys, known.strata) for known in self.knowns]
        field, store = (
            PooledSample([RecipeSample(bottom_k, items) for bottom_k in pools], self.contents),
            MemoryStore(),
        )
        same, target = self.knowns[0].same, Target.of(precision=self.target)
        session = Session(
            store,
            lambda answers: RankingTask(field, answers, target),
            source=Source.TRUTH,
            budget=budget,
        )
        labels, result = ask(session, same).asked, scores.score_recipes(session.task.stage())
        leader, (found, recall) = result.order[0], self.truth
        precision = np.array(
            [
                known.precision[setting.th] if setting else np.nan
                for known, setting in zip(self.knowns, result.settings, strict=True)
            ]
        )
        rates = (result.precision, precision), (result.recall, recall), (result.duplicates, found)
        held = [coverage([rate], truth).astype(bool).tolist() for rate, truth in rates]
        apart, wrong = MemoryStore(), False
        if follow:
            for known in self.knowns:
                ask(known.start(target, seed, store=MemoryStore(apart.held)), same)
            known = self.knowns[leader]
            ask(following := known.start(target, seed, store=store), same)
            best = certify(following.task.sample, precision=self.target).best
            wrong = best is not None and known.misses(known.strata.candidates[best], self.target)
        share = found[leader] / found.max() if found.any() else np.nan
        named = not found.any() or bool(result.rivals[found == found.max()].any())
        return Outcome(labels, len(apart.held), share, named, held, wrong)
