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
SECOND_LOOK = (
    "Some pairs are asked twice, since one slip of the finger can change the result. "
    "That does not mean that the answer was wrong."
)

# An answer contradicts its distance when the fitted curve gives it less than this chance.
_SURPRISING = 0.1
_FEWEST_TO_FIT = 20
_LONGEST_CHAIN = 4


@dataclass(frozen=True)
class Slip:
    """A doubted answer, and the reason for the doubt."""

    pair: Pair
    label: Label
    reason: str


def find_slips(
    answers: Answers, *, replaced: Answers, distances: Iterable[float], distance_format: str
) -> list[Slip]:
    """Lists the doubtful answers, likeliest slip first.

    Imported answers that `replaced` another come first. Then come those that contradict each
    other, and those that contradict their distance. Of those two sorts, none is doubted twice.

    `distances` has the distance of each answer's pair or NaN, and `distance_format` words one.
    """
    labels = {pair: answer.label for pair, answer in answers.items()}
    distance_of = dict(zip(answers, distances, strict=True))
    chances = _chances(labels, distance_of)
    reasons = _contradictions(labels)
    for pair, earlier in replaced.items():
        whose = f" by {earlier.by}" if earlier.by else ""
        reasons[pair] = f"it was imported over “{earlier.label}”{whose}"
    order = sorted(reasons, key=lambda pair: (pair not in replaced, chances.get(pair, 1)))
    for pair in sorted(chances, key=chances.__getitem__):
        if chances[pair] < _SURPRISING and pair not in reasons:
            usual = "different" if labels[pair] is Label.SAME else "the same"
            how_far = distance_format.format(distance_of[pair])
            reasons[pair] = f"pairs {how_far} are nearly always {usual}"
            order.append(pair)
    doubted = (pair for pair in order if pair in replaced or not answers[pair].confirmed)
    return [Slip(pair, labels[pair], reasons[pair]) for pair in doubted]


def _chances(labels: Mapping[Pair, Label], distances: Mapping[Pair, float]) -> dict[Pair, float]:
    """The chance of each answer under a logistic curve of "same" against distance."""
    pairs = [pair for pair in labels if labels[pair] is not Label.UNSURE and distances[pair] >= 0]
    same = np.array([labels[pair] is Label.SAME for pair in pairs])
    if len(pairs) < _FEWEST_TO_FIT or same.all() or not same.any():
        return {}
    from sklearn.linear_model import LogisticRegression

    column = np.array([[distances[pair]] for pair in pairs], float)
    fitted = LogisticRegression().fit(column, same).predict_proba(column)
    return dict(zip(pairs, np.where(same, fitted[:, 1], fitted[:, 0]).tolist(), strict=True))


def _contradictions(labels: Mapping[Pair, Label]) -> dict[Pair, str]:
    """Gives a reason for every answer in a loop such as A=B, B=C, A≠C, where one is wrong."""
    import networkx as nx

    same = nx.Graph(pair for pair in labels if labels[pair] is Label.SAME)
    components = enumerate(nx.connected_components(same))
    group = {content: number for number, members in components for content in members}
    reasons = {}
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
    """A `Task` that asks about each slip again.

    `held` has the answers from when the slips were found. A pair whose answer has changed since is
    passed over.
    """

    ranks = None

    def __init__(
        self, slips: Sequence[Slip], held: Answers, contents: Container[bytes], answers: Answers
    ) -> None:
        self.contents = contents
        self._held = held
        self._answers = answers
        self._left = [slip for slip in slips if all(content in contents for content in slip.pair)]

    @property
    def question(self) -> Pair | None:
        return self._left[0].pair if self._left else None

    def advance(self, *, keep_going: bool) -> Draws:
        self._left = [
            slip for slip in self._left if self._answers.get(slip.pair) == self._held[slip.pair]
        ]
        return Draws()

    def upcoming(self) -> list[Pair]:
        return [slip.pair for slip in self._left[1:2]]

    def answered(self) -> Collection[Pair]:
        return ()

    def progress(self, asked: int) -> Progress:
        left = len(self._left)
        return Progress(
            asked=asked,
            labels=asked,
            remaining=left,
            settled=not left,
            can_continue=False,
            message=f"{SECOND_LOOK} {left:,} to go." if left else "No answers left to check.",
            purpose=SECOND_LOOK,
        )
