"""What the labelling page says of how far it has come: the step, and one estimate in screens."""

from calib.labelling.cells import Form
from calib.labelling.screen_estimate import PICTURES_A_SHEET, VIDEOS_A_SHEET, Estimate
from calib.labelling.session import Progress, Session, Task
from calib.labelling.sheets import Screens
from calib.ui.gallery import Json

_UNDONE = "The bar went back, since an answer was withdrawn."
_REOPENED = "The bar went back, since labelling goes on."
_SINGLY = "The bar went back, since the pairs now come one at a time."
_LONGER = "The bar went back, since this takes more screens than calib expected."


class ProgressBar:
    """Follows a session. If the bar goes back, it says why for as long as that screen lasts."""

    def __init__(self, session: Session[Task], screens: Screens) -> None:
        self._session = session
        self._screens = screens
        self._estimate = Estimate()
        self._on_sheets = screens.wanted
        self._per_sheet = PICTURES_A_SHEET
        self._reason = ""

    def state(self, progress: Progress, *, is_asking: bool, pauses: bool) -> Json:
        """What the browser shows. If it `pauses`, the job ends where the rest is optional."""
        before = self._estimate
        on_sheets = self._screens.wanted
        if is_asking and self._screens.current.form is Form.FILMSTRIPS:
            self._per_sheet = VIDEOS_A_SHEET
        # A calibration goes on through a reload. A job of one step starts after older answers.
        answered = self._session.screens_answered(earlier_too=bool(progress.steps))
        self._estimate = estimate = before.revised(
            answered,
            questions=self._questions_left(progress, pauses=pauses) if is_asking else 0,
            per_sheet=self._per_sheet if on_sheets else 1,
        )
        if estimate != before:
            sheets_ended = self._on_sheets and not on_sheets
            self._reason = _why_it_fell(before, estimate, sheets_ended=sheets_ended)
        self._on_sheets = on_sheets
        return {
            "steps": progress.steps,
            "step": progress.step,
            "purpose": progress.purpose or progress.message,
            "answered": estimate.answered,
            "total": estimate.total,
            "share": estimate.share,
            "reason": self._reason,
        }

    def _questions_left(self, progress: Progress, *, pauses: bool) -> int:
        needed = (progress.before_pause if pauses else None) or progress.remaining
        if self._screens.wanted:  # the task does not know the answers that wait to count
            needed -= len(self._screens.record.waiting)
        return max(min(needed, self._session.allowance), 1)


def _why_it_fell(before: Estimate, now: Estimate, *, sheets_ended: bool) -> str:
    if not before.answered or now.share >= before.share:
        return ""
    if now.answered < before.answered:
        return _UNDONE
    if before.share == 1:
        return _REOPENED
    return _SINGLY if sheets_ended else _LONGER
