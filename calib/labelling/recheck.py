"""The task that asks again about answers that look like slips."""

from collections.abc import Collection, Container, Mapping

from calib.labelling.labels import Answer
from calib.labelling.session import Progress
from calib.search.protocols import Pair
from calib.stats.draws import Draws


class RecheckTask:
    """A new answer replaces the `doubted` one. One that was changed elsewhere is passed over."""

    ranks = None

    def __init__(
        self,
        doubted: Mapping[Pair, Answer],
        contents: Container[bytes],
        answers: Mapping[Pair, Answer],
        asked: Collection[Pair],
    ) -> None:
        self.contents, self._asked = contents, asked
        here = (pair for pair in doubted if pair[0] in contents and pair[1] in contents)
        self._left = [pair for pair in here if answers.get(pair) == doubted[pair]]

    @property
    def question(self) -> Pair | None:
        return self._left[0] if self._left else None

    def advance(self, *, keep_going: bool) -> Draws:
        asked = set(self._asked)
        self._left = [pair for pair in self._left if pair not in asked]
        return Draws()

    def upcoming(self) -> list[Pair]:
        return self._left[1:2]

    def answered(self) -> Collection[Pair]:
        return self._asked

    def progress(self, asked: int) -> Progress:
        left = len(self._left)
        message = f"Second look: {left:,} to go." if left else "No answers left to check."
        return Progress(asked, asked, left, not left, False, message)
