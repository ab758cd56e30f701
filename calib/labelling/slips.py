"""Finds the answers most likely to be slips of the finger, and asks about them again."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from calib.labelling.labels import Answers, Label, pair_of
from calib.labelling.session import Progress
from calib.search.protocols import Pair
from calib.stats.draws import Draws

# It must not hint at an answer, or at what hangs on one: a led "same" would void a certificate.
SECOND_LOOK = "Some pairs are asked twice. That does not mean that the answer was wrong."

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
    answers: Answers, replaced: Answers, measured: Iterable[float], apart: str
) -> list[Slip]:
    """Imported answers that `replaced` another come first. Then come those that contradict each
    other, and those that contradict their distance. Of those two sorts, none is doubted twice.

    `measured` has each pair's distance or NaN, and `apart` is the format that words one.
    """
    labels = {pair: answer.label for pair, answer in answers.items()}
    distances = dict(zip(answers, measured, strict=True))
    chances = _chances(labels, distances)
    reasons = _contradictions(labels)
    for pair, (label, _, by, *_rest) in replaced.items():
        reasons[pair] = f"it was imported over “{label}”" + f" by {by}" * bool(by)
    order = sorted(reasons, key=lambda pair: (pair not in replaced, chances.get(pair, 1)))
    for pair in sorted(chances, key=chances.__getitem__):
        if chances[pair] < _SURPRISING and pair not in reasons:
            usual = "different" if labels[pair] is Label.SAME else "the same"
            reasons[pair] = f"pairs {apart.format(distances[pair])} are nearly always {usual}"
            order.append(pair)
    doubted = (pair for pair in order if pair in replaced or not answers[pair].confirmed)
    return [Slip(pair, labels[pair], reasons[pair]) for pair in doubted]


def _chances(labels: Mapping[Pair, Label], distances: Mapping[Pair, float]) -> dict[Pair, float]:
    """The chance of each answer under a logistic curve of "same" against distance."""
    pairs = [p for p in labels if labels[p] is not Label.UNSURE and distances[p] >= 0]
    same = np.array([labels[pair] is Label.SAME for pair in pairs])
    if len(pairs) < _FEWEST_TO_FIT or same.all() or not same.any():
        return {}
    from sklearn.linear_model import LogisticRegression

    column = np.array([[distances[pair]] for pair in pairs], float)
    fitted = LogisticRegression().fit(column, same).predict_proba(column)
    return dict(zip(pairs, np.where(same, fitted[:, 1], fitted[:, 0]).tolist(), strict=True))


def _contradictions(labels: Mapping[Pair, Label]) -> dict[Pair, str]:
    """Every answer in a loop such as A=B, B=C, A≠C: one of them is wrong."""
    import networkx as nx

    same, reasons = nx.Graph(pair for pair in labels if labels[pair] is Label.SAME), {}
    group = {own: n for n, members in enumerate(nx.connected_components(same)) for own in members}
    for (a, b), label in labels.items():
        denied = label in (Label.DIFFERENT, Label.SIMILAR) and a != b
        if not denied or group.get(a, -1) != group.get(b):
            continue
        if path := nx.single_source_shortest_path(same, a, _LONGEST_CHAIN).get(b):
            reasons[a, b] = "other answers link these two as the same"
            for link in pairwise(path):
                reasons[pair_of(*link)] = "it links two files that were called different"
    return reasons


class RecheckTask:
    """A new answer replaces a doubted one. One that differs from what was `held` is passed over."""

    ranks = None

    def __init__(
        self, slips: Sequence[Slip], held: Answers, contents: Container[bytes], answers: Answers
    ) -> None:
        self.contents, self._held, self._answers = contents, held, answers
        self._left = [slip for slip in slips if all(own in contents for own in slip.pair)]

    @property
    def question(self) -> Pair | None:
        return self._left[0].pair if self._left else None

    def advance(self, *, keep_going: bool) -> Draws:
        now, then = self._answers, self._held
        self._left = [slip for slip in self._left if now.get(slip.pair) == then[slip.pair]]
        return Draws()

    def upcoming(self) -> list[Pair]:
        return [slip.pair for slip in self._left[1:2]]

    def answered(self) -> Collection[Pair]:
        return ()

    def progress(self, asked: int) -> Progress:
        left, message = len(self._left), "No answers left to check."
        if left:
            message = f"{SECOND_LOOK} {left:,} to go."
        return Progress(asked, asked, left, not left, False, message)
