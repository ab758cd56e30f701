"""The keyboard labelling widget."""

from calib.calibration.labelling import Sitting
from calib.calibration.labels import Label
from calib.shelves import Shelves
from calib.views.gallery import Json
from calib.views.view import View


class Labeller(View):
    """Shows a sitting's questions. A pair's distance reaches the browser only once it is answered.

    `command` is what to run for the result.
    """

    def __init__(
        self, sitting: Sitting, shelves: Shelves, *, direction: str | None, command: str
    ) -> None:
        super().__init__("labeller", [self.state, self.act], shelves)
        self._sitting, self._shelves, self._command = sitting, shelves, command
        self._direction = direction
        self._turn, self._last = 0, ""

    def state(self) -> Json:
        question, progress = self._sitting.question, self._sitting.progress
        return {
            "turn": self._turn,
            "pair": question and self.gallery.numbers(question),
            "upcoming": [self.gallery.numbers(pair) for pair in self._sitting.upcoming()],
            "last": self._last,
            "labels": progress.labels,
            "done": progress.labels / max(progress.labels + progress.remaining, 1),
            "settled": progress.settled,
            "message": progress.message,
            "canContinue": progress.can_continue,
            "command": self._command,
        }

    def act(self, turn: int, action: str) -> Json:
        """Acts on a key press, unless it was meant for a pair that is no longer shown."""
        if turn != self._turn:
            return self.state()
        before = self._sitting.question
        try:
            if action == "undo":
                self._sitting.undo()
                self._last = "Nothing to undo." if self._sitting.question == before else "Undone."
            elif action == "more":
                self._sitting.keep_going()
            elif before is not None:
                self._sitting.answer(Label(action))
                kind = self._shelves.catalog.oldest[before[0]].kind
                [evidence] = self._shelves.one(kind, self._direction).evidence([before])
                self._last = f"Last pair: {action} · {evidence}"
        finally:  # even a failure may have moved the question on
            self._turn += 1
        return self.state()

    def __repr__(self) -> str:
        return f"<Labeller: {self._sitting.progress.message}>"
