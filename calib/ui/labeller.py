"""The labelling widget: contact sheets and single pairs, by keyboard or mouse."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from calib.calibration.wording.progress import WIDENING
from calib.collection.showable import leave_out_unshowable
from calib.collection.snapshot import Snapshots
from calib.collection.thumbnails import thumbnails_of
from calib.errors import BadInput, CalibError
from calib.labelling.cells import Cell, Decoy, Form, Thumbnails
from calib.labelling.labels import Label
from calib.labelling.session import Entry, Progress, Session, Task
from calib.labelling.sheets import Again, Marks, Screen, Screens, SheetNotes
from calib.search.protocols import Pair
from calib.text.wording import count_of, printable
from calib.ui.gallery import Json
from calib.ui.progress_bar import ProgressBar
from calib.ui.sheet_cells import sheet_cell
from calib.ui.widget import Widget

_PAIRS_PRELOADED = 2
_WHY_AGAIN = {
    Again.DECOY_MISSED: "This pair was on a sheet that did not count, since an altered pair on it "
    "was left unmarked. So it comes again by itself.",
    Again.SHEET_WAITS: "You answered this pair on a sheet, but sheets count only once you have "
    "found enough altered pairs on them. So it comes again by itself.",
    Again.SUSPECT: "You left this pair unmarked on a sheet, but it may be two shots of one scene. "
    "So here it is at full size. A copy with added text or a logo is still the same.",
}
_NEW_DECOYS = "Your marks are back, but this sheet has new altered pairs. Look at every pair again."


class Labeller(Widget):
    """Shows a session's questions. A pair's distance reaches the browser only once it is answered.

    `next_step` words what to run for the result. `sheets` says whether contact sheets are wanted,
    and is None where there are none. They are of that `kind`, and go on from any earlier page's
    `notes`. If it `pauses`, it stops once the rest is optional.

    A turn lasts while the screen, and the answer that Undo would withdraw, stay the same.
    """

    def __init__(
        self,
        session: Session[Task],
        current: Snapshots,
        *,
        direction: str | None,
        next_step: Callable[[], str],
        sheets: bool | None = None,
        kind: str | None = None,
        notes: SheetNotes | None = None,
        pauses: bool = False,
    ) -> None:
        commands = self.state, self.seen, self.mark, self.act
        super().__init__("labeller", commands, current, loads=[self.cell, self.ahead])
        self._session = session
        self._direction = direction
        self._next_step = next_step
        self._pauses = pauses
        kept_thumbnails = lru_cache(maxsize=1)(thumbnails_of)

        def thumbnails() -> Thumbnails:
            return kept_thumbnails(current.last.to_label.one(kind))

        self._screens = Screens(
            session,
            current.labels.sheets,
            None if sheets is None else thumbnails,
            wanted=bool(sheets),
            notes=notes,
        )
        self._bar = ProgressBar(session, self._screens)
        self._screen = Screen()
        self._turn = 0
        self._turn_key: object = None  # what must stay the same for the turn to last
        self._last_action = ""
        self._measured = ""  # how far apart the last pair was
        self._missed: list[Decoy] = []  # on the last sheet
        self._undid_sheet = False

    @property
    def is_done(self) -> bool:
        """Whether it has nothing to ask, unless it is told to keep going."""
        self._session.refresh()
        return self._session.question is None or self._has_paused(self._session.progress)

    def state(self) -> Json:
        """Catch up with the store, and give what to show. The browser asks every few seconds."""
        try:
            self._session.refresh()
            state = self._question_state()
            undoable = self._session.undoable
        except CalibError as error:  # such as a scan that is running
            state = _paused_state(printable(str(error)))
            undoable = None
            self._screen = Screen()
        turn_key = state["pair"], state["sheet"], undoable
        if self._turn_key not in (None, turn_key):
            self._turn += 1
            self._last_action = "The library or its labels were changed elsewhere."
            self._measured = ""
        self._turn_key = turn_key
        return state | {
            "last": self._last_action,
            "measured": self._measured,
            "command": self._next_step(),
            "turn": self._turn,
            "library": self.library,
        }

    def seen(self, turn: int) -> None:
        """Record that the browser has put that turn's pairs on the screen."""
        if turn == self._turn:
            self._session.show(self._screen.questions)

    def mark(self, turn: int, marks: Mapping[str, str]) -> None:
        """Keep the marks on that turn's sheet, by their places, for when it is shown again."""
        if turn == self._turn and self._screen.sheet:
            self._screens.mark(self._screen, _by_cell(self._screen, marks))

    def cell(self, form: str, *files: int) -> list[Json]:
        """What a sheet of that form shows of two files."""
        return sheet_cell(self.gallery, Form(form), files)

    def ahead(self) -> Json:
        """The "form" that the next sheet is likely to have, and its "pairs" in no telling order."""
        likely = self._screens.prepare(self._screen)
        return {"form": likely.form, "pairs": sorted(map(self.gallery.numbers, likely.pairs))}

    def act(self, turn: int, action: str, marks: Mapping[str, str] | None = None) -> Json:
        """Act on a key press, unless it was meant for an earlier turn.

        To "confirm" a sheet, `marks` has the label of each marked pair, by its place.
        """
        if turn != self._turn:
            return self.state() | {"last": "That key was for an earlier pair, so it did nothing."}
        if self._turn_key is None:
            self.state()
        screen = self._screen
        self._last_action = ""
        self._measured = ""
        self._missed = []
        self._undid_sheet = False
        try:
            if action == "undo":
                self._last_action = self._undo()
            elif action == "more":
                self._keep_going()
            elif action == "switch":
                self._screens.switch()
            elif screen.pairs and action == "leave":
                self._last_action = self._leave_out(screen)
            elif screen.sheet and action == "confirm":
                self._last_action = self._confirm(screen, marks or {})
            elif not screen.sheet and list(screen.pairs) == [self._session.question]:
                self._last_action = self._answer(screen.questions[0], Label(action))
        finally:  # even a failure may have moved the question on
            self._turn += 1
            self._turn_key = None
        return self.state() | {"missed": self._describe_missed(screen)}

    def __repr__(self) -> str:
        return f"<Labeller: {self._session.progress.message}>"

    def _question_state(self) -> Json:
        """Move on to the session's present screen, and give what the browser shows of it."""
        self.gallery.follow(self.current.now())
        progress = self._session.progress
        paused = self._has_paused(progress)
        self._screen = Screen() if paused else self._screens.current
        screen = self._screen
        pairs = list(map(self.gallery.numbers, screen.pairs))
        is_single = bool(pairs) and not screen.sheet
        marks = self._screens.marks_on(screen) if screen.sheet else {}
        upcoming = screen.following[:_PAIRS_PRELOADED] if is_single else []
        labels = self._labels_given(progress)
        return {
            "pair": pairs[0] if is_single else None,
            "sheet": pairs if screen.sheet else None,
            "form": screen.form,
            "marks": {screen.pairs.index(cell): label for cell, label in marks.items()},
            "again": self._why_again(screen),
            "sheets": self._screens.wanted if self._screens.offered else None,
            "earlier": self._earlier_answer(screen.questions[0]) if is_single else None,
            "upcoming": list(map(self.gallery.numbers, upcoming)),
            "labels": labels,
            "progress": self._bar.state(
                progress, is_asking=bool(screen.pairs), pauses=self._pauses
            ),
            "settled": progress.settled or paused,
            "message": self._message(progress),
            "outcome": _plain_outcome(progress, paused=paused),
            "canContinue": progress.can_continue,
            "undo": self._undo_offer(),
        }

    def _labels_given(self, progress: Progress) -> int:
        if self._screens.record.checks and self._screens.offered:  # sheets run ahead of the sample
            return len(self._session.given.union(self._session.task.answered()))
        return progress.labels

    def _message(self, progress: Progress) -> str:
        omitted = 0 if self._screen.pairs else len(self.gallery.snapshot.to_label.catalog.omitted)
        if omitted:
            files = count_of(omitted, "file")
            return f"{progress.message} This leaves out {files} that cannot be shown."
        return progress.message

    def _why_again(self, screen: Screen) -> str:
        """Why the screen has pairs that were answered on a sheet before, if it has."""
        if screen.sheet:
            has_new_decoys = self._undid_sheet and screen.decoys and not screen.undone
            return _NEW_DECOYS if has_new_decoys else ""
        reasons = filter(None, map(self._screens.why_again, screen.questions))
        return "".join(_WHY_AGAIN[reason] for reason in reasons)

    def _earlier_answer(self, question: Pair) -> Json | None:
        """The answer that a second look is about."""
        earlier = self._session.answer_to(question)
        return {"label": earlier.label, "by": self._whose(earlier.by)} if earlier else None

    def _undo_offer(self) -> Json | None:
        entry = self._session.undoable
        if not entry:
            return None
        label = "sheet" if entry.sheet else f"“{entry.label}”"
        return {"label": label, "text": self._describe(entry)}

    def _has_paused(self, progress: Progress) -> bool:
        return self._pauses and progress.optional

    def _keep_going(self) -> None:
        if not self._has_paused(self._session.progress):
            self._session.keep_going()
        self._pauses = False

    def _answer(self, question: Pair, label: Label) -> str:
        """Store the answer to a single pair, and say what came of it."""
        self._require_shown(question)
        snapshot = self.gallery.snapshot
        kind = snapshot.catalog.files_of(question[0])[0].kind
        collection = snapshot.one(kind, self._direction)
        if not self._session.answer(label):
            held = self._session.answer_to(question)
            what = f" “{held.label}”" if held else ""
            return f"That pair had just been answered{what} elsewhere. That answer stands."
        [self._measured] = collection.index.describe([question])
        relation = label is Label.SAME and self.gallery.relation(*self.gallery.numbers(question))
        edits = f" · {', '.join(relation.kinds)}" if relation and relation.kinds else ""
        return f"Last pair: {label}{edits}"

    def _confirm(self, screen: Screen, marks: Mapping[str, str]) -> str:
        """Store the answers of a sheet, and say what came of it."""
        for pair in screen.pairs:
            self._require_shown(pair)
        labels = _by_cell(screen, marks)
        check = self._screens.confirm(screen, labels)
        if check is None:
            return "That sheet had just been answered elsewhere. Those answers stand."
        unmarked = [cell for cell in screen.pairs if labels.get(cell, Label.SAME) is Label.SAME]
        self._missed = [decoy for decoy in screen.decoys if decoy in unmarked]
        if self._missed:
            return "Last sheet: it does not count"
        found = f" · {count_of(check.decoys, 'altered pair')} found" if check.decoys else ""
        return f"Last sheet: {len(unmarked)} of {len(screen.questions)} same{found}"

    def _describe_missed(self, screen: Screen) -> Json | None:
        """The decoys that were just missed on that sheet, in a form that points at their change."""
        if not self._missed:
            return None
        rest = "its pairs come again one at a time."
        if not self._screens.wanted:
            rest = "from now on all pairs come one at a time, unless you choose “Use sheets”."
        return {
            "pairs": list(map(self.gallery.numbers, self._missed)),
            "form": Form.CLOSE_UPS if screen.form is Form.THUMBNAILS else screen.form,
            "title": f"You left {count_of(len(self._missed), 'altered pair')} unmarked",
            "text": "To check that small differences are noticed, calib shows a few of your files "
            "beside a copy in which it has moved one part. Your files are not changed. "
            f"That sheet does not count, and {rest}",
        }

    def _require_shown(self, pair: Cell) -> None:
        if problems := self.gallery.problems(pair):
            raise BadInput(f"That answer was not stored. {next(iter(problems.values()))}")

    def _undo(self) -> str:
        entry = self._session.undoable
        if entry is None:
            return "Nothing to undo."
        description = self._describe(entry)
        if self._screens.undo() is None:
            return "That answer had already been changed elsewhere, so nothing was undone."
        self._undid_sheet = bool(entry.sheet)
        return f"Withdrew {description}."

    def _leave_out(self, screen: Screen) -> str:
        failed = set().union(*map(self.gallery.not_shown, screen.pairs))
        if not failed:
            return "The files can be shown now, so nothing was left out."
        self._session.show(screen.questions)
        count = leave_out_unshowable(self.current.finished().catalog, failed)
        return f"Left out {count_of(count, 'file')} that cannot be shown."

    def _describe(self, entry: Entry) -> str:
        """Name the answers that undoing this entry would withdraw."""
        earlier = not self._session.gave(entry)
        if entry.sheet:
            answers = count_of(len(self._session.together(entry)), "answer")
            return f"{'an earlier' if earlier else 'the last'} sheet's {answers}"
        names = " and ".join(self.gallery.snapshot.catalog.names(entry.pair))
        answer = f"the earlier answer “{entry.label}”" if earlier else f"“{entry.label}”"
        return printable(f"{answer} for {names}")

    def _whose(self, by: str) -> str:
        if by == self._session.by:
            return "Your"
        return f"{by}'s" if by else "The"


def _plain_outcome(progress: Progress, *, paused: bool) -> str:
    """What a calibration has come to, without its terms. Other tasks have only their message."""
    if not (progress.step and (progress.settled or paused)):
        return ""
    if progress.step != WIDENING:
        return "calib has no more questions that are worth your time."
    passed = "Your answers show that calib's matches are right often enough."
    return f"{passed} You can stop here, or keep going for a fuller result." if paused else passed


def _by_cell(screen: Screen, marks: Mapping[str, str]) -> Marks:
    return {screen.pairs[int(place)]: Label(label) for place, label in marks.items()}


def _paused_state(reason: str) -> Json:
    """What the browser shows while the library cannot be labelled."""
    names = "pair", "sheet", "sheets", "earlier", "undo", "labels", "settled", "canContinue"
    return dict.fromkeys(names) | {"paused": True, "upcoming": [], "message": reason}
