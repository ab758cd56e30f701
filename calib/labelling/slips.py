"""Finds the answers most likely to be slips of the finger."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from calib.labelling.labels import Answer, Label, Pair, pair_of

# An answer contradicts its distance when the fitted curve gives it less than this chance.
_SURPRISING = 0.1
_FEWEST_TO_FIT = 20
_LONGEST_CHAIN = 4


@dataclass(frozen=True)
class Slip:
    pair: Pair
    label: Label
    reason: str


def find_slips(
    answers: Mapping[Pair, Answer], measured: Sequence[int | None], *, apart: str
) -> list[Slip]:
    """Answers that contradict each other come first, then those that contradict their distance.

    `measured` has each pair's distance, and `apart` words one, in the place of any `{}`.
    """
    labels = {pair: answer.label for pair, answer in answers.items()}
    distances = dict(zip(answers, measured, strict=True))
    chances = _chances(labels, distances)
    reasons = _contradictions(labels)
    order = sorted(reasons, key=lambda pair: chances.get(pair, 1))
    for pair in sorted(chances, key=chances.__getitem__):
        if chances[pair] < _SURPRISING and pair not in reasons:
            usual = "different" if labels[pair] is Label.SAME else "the same"
            reasons[pair] = f"pairs {apart.format(distances[pair])} are nearly always {usual}"
            order.append(pair)
    return [Slip(pair, labels[pair], reasons[pair]) for pair in order]


def _chances(
    labels: Mapping[Pair, Label], distances: Mapping[Pair, int | None]
) -> dict[Pair, float]:
    """The chance of each answer under a logistic curve of "same" against distance."""
    pairs = [p for p in labels if labels[p] is not Label.UNSURE and distances[p] is not None]
    same = np.array([labels[pair] is Label.SAME for pair in pairs])
    if len(pairs) < _FEWEST_TO_FIT or same.all() or not same.any():
        return {}
    from sklearn.linear_model import LogisticRegression

    column = np.array([[distances[pair]] for pair in pairs], float)
    fitted = LogisticRegression().fit(column, same).predict_proba(column)
    return dict(zip(pairs, np.where(same, fitted[:, 1], fitted[:, 0]).tolist(), strict=True))


def _contradictions(labels: Mapping[Pair, Label]) -> dict[Pair, str]:
    """Every answer in a loop such as A=B, B=C, A≠C: one of them is wrong."""
    from scipy.cluster.hierarchy import DisjointSet

    same_as: dict[bytes, list[bytes]] = defaultdict(list)
    groups = DisjointSet(content for pair in labels for content in pair)
    for (a, b), label in labels.items():
        if label is Label.SAME:
            groups.merge(a, b)
            same_as[a].append(b)
            same_as[b].append(a)
    reasons = {}
    for (a, b), label in labels.items():
        denied = label in (Label.DIFFERENT, Label.SIMILAR)
        if denied and groups.connected(a, b) and (chain := _chain(same_as, a, b)):
            reasons[a, b] = "other answers link these two as the same"
            for link in chain:
                reasons[link] = "it links two files that were called different"
    return reasons


def _chain(same_as: Mapping[bytes, list[bytes]], start: bytes, end: bytes) -> list[Pair]:
    """The shortest run of "same" answers from `start` to `end`, or an empty list."""
    routes: dict[bytes, list[Pair]] = {start: []}
    edge = [start]
    for _ in range(_LONGEST_CHAIN):
        reached = []
        for item in edge:
            for other in same_as.get(item, ()):
                if other not in routes:
                    routes[other] = [*routes[item], pair_of(item, other)]
                    reached.append(other)
        if end in routes:
            return routes[end]
        edge = reached
    return []
