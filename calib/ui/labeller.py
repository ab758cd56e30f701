"""The labelling widget: contact sheets and single pairs, by keyboard or mouse."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from calib.collection.showable import leave_out_unshowable
from calib.collection.snapshot import Snapshots
from calib.collection.thumbnails import PictureThumbnails
from calib.errors import BadInput, CalibError
from calib.labelling.labels import Label
from calib.labelling.session import Entry, Progress, Session, Task
from calib.labelling.sheets import Cell, Screen, Screens
from calib.search.protocols import Pair
from calib.text.wording import count_of, printable
from calib.ui.gallery import Json
from calib.ui.widget import Widget


class Labeller(Widget):
    """Shows a session's questions. A pair's distance reaches the browser only once it is answered.

    `next_step` words what to run for the result. `sheets` says whether they are wanted, and is None
    where there are none. If it `pauses`, it stops once the rest is optional. A turn lasts while
    the screen, and the answer that Undo would withdraw, stay the same.
    """

    def __init__(
        self,
        session: Session[Task],
        current: Snapshots,
        *,
        direction: str | None,
        next_step: Callable[[], str],
        sheets: bool | None = None,
        pauses: bool = False,
    ) -> None:
        commands = self.state, self.seen, self.act
        super().__init__("labeller", commands, current, loads=[self.ahead])
        self._session, self._direction, self._next_step = session, direction, next_step
        of_pictures = lru_cache(maxsize=1)(PictureThumbnails)
        thumbnails = (
            None if sheets is None else lambda: of_pictures(current.last.to_label.one("image"))
        )
        self._screens = Screens(session, current.labels.sheets, thumbnails, wanted=bool(sheets))
        self._pauses, self._screen = pauses, Screen()
        self._turn, self._last, self._warning = 0, "", ""
        self._offered: object = None

    @property
    def is_done(self) -> bool:
        """Whether it has nothing to ask, unless it is told to keep going."""
        self._session.refresh()
        return self._session.question is None or self._has_paused(self._session.progress)

    def state(self) -> Json:
        """Catches up with the store. The browser asks every few seconds."""
        try:
            self._session.refresh()
            state, offered = self._asking(), self._session.undoable
        except CalibError as error:  # such as a scan that is running
            state, offered, self._screen = _paused(printable(str(error))), None, Screen()
        if self._offered not in (None, now := (state["pair"], state["sheet"], offered)):
            self._turn += 1
            self._last, self._warning = "The library or its labels were changed elsewhere.", ""
        self._offered = now
        about = {"last": self._last, "warning": self._warning, "command": self._next_step()}
        return state | about | {"turn": self._turn, "library": self.library}

    def seen(self, turn: int) -> None:
        """The browser has put that turn's pairs on the screen."""
        if turn == self._turn:
            self._session.show(self._screen.questions)

    def ahead(self) -> list[list[int]]:
        """The pairs that the next sheet is likely to have, in no telling order."""
        return sorted(map(self.gallery.numbers, self._screens.prepare(self._screen)))

    def act(self, turn: int, action: str, marks: Mapping[str, str] | None = None) -> Json:
        """Acts on a key press, unless it was meant for an earlier turn.

        To "confirm" a sheet, `marks` has the label of each marked pair, by its place.
        """
        if turn != self._turn:
            return self.state() | {"last": "That key was for an earlier pair, so it did nothing."}
        if self._offered is None:
            self.state()
        screen, self._last, self._warning = self._screen, "", ""
        try:
            if action == "undo":
                self._last = self._undo()
            elif action == "more":
                self._keep_going()
            elif action == "switch":
                self._screens.switch()
            elif screen.pairs and action == "leave":
                self._last = self._leave_out(screen)
            elif screen.sheet and action == "confirm":
                self._last = self._confirm(screen, marks or {})
            elif not screen.sheet and list(screen.pairs) == [self._session.question]:
                self._last = self._answer(screen.questions[0], Label(action))
        finally:  # even a failure may have moved the question on
            self._turn, self._offered = self._turn + 1, None
        return self.state()

    def __repr__(self) -> str:
        return f"<Labeller: {self._session.progress.message}>"

    def _asking(self) -> Json:
        session, screens, gallery = self._session, self._screens, self.gallery
        gallery.follow(self.current.now())
        progress, entry = session.progress, session.undoable
        paused = self._has_paused(progress)
        self._screen = screen = Screen() if paused else screens.current
        pairs = list(map(gallery.numbers, screen.pairs))
        single = screen.questions[0] if len(pairs) == 1 else None
        earlier = single and session.answer_to(single)
        labels, message = progress.labels, progress.message
        if screens.record.checks and screens.offered:  # sheets run ahead of the sample
            labels = len(session.given.union(session.task.answered()))
        if not pairs and (omitted := len(gallery.snapshot.to_label.catalog.omitted)):
            message += f" This leaves out {count_of(omitted, 'file')} that cannot be shown."
        if screens.record.waiting and screen.sheet:
            message = "Your first sheets count once you have found the pairs mixed in to differ."
        return {
            "pair": pairs[0] if single else None,
            "sheet": pairs if screen.sheet else None,
            "sheets": screens.wanted if screens.offered else None,
            "earlier": earlier and {"label": earlier.label, "by": self._whose(earlier.by)},
            "upcoming": [gallery.numbers(pair) for pair in screen.following[:2] if single],
            "labels": labels,
            "done": labels / max(progress.labels + progress.remaining, labels, 1),
            "settled": progress.settled or paused,
            "message": message,
            "canContinue": progress.can_continue,
            "undo": entry
            and {
                "label": "sheet" if entry.sheet else f"“{entry.label}”",
                "text": self._named(entry),
            },
        }

    def _has_paused(self, progress: Progress) -> bool:
        return self._pauses and progress.optional

    def _keep_going(self) -> None:
        if not self._has_paused(self._session.progress):
            self._session.keep_going()
        self._pauses = False

    def _answer(self, question: Pair, label: Label) -> str:
        self._require_shown(question)
        snapshot = self.gallery.snapshot
        collection = snapshot.one(snapshot.catalog.files_of(question[0])[0].kind, self._direction)
        if not self._session.answer(label):
            held = self._session.answer_to(question)
            what = f" “{held.label}”" if held else ""
            return f"That pair had just been answered{what} elsewhere. That answer stands."
        return f"Last pair: {label} · {collection.index.describe([question])[0]}"

    def _confirm(self, screen: Screen, marks: Mapping[str, str]) -> str:
        for pair in screen.pairs:
            self._require_shown(pair)
        labels = {screen.pairs[int(place)]: Label(label) for place, label in marks.items()}
        if (check := self._screens.confirm(screen, labels)) is None:
            return "That sheet had just been answered elsewhere. Those answers stand."
        if check.missed:
            rest = "its pairs come" if self._screens.wanted else "from now on all pairs come"
            self._warning = (
                f"That sheet had {count_of(check.missed, 'unmarked pair')} with one part moved, "
                f"mixed in as a check. So the sheet does not count, and {rest} singly."
            )
            return ""
        same = sum(labels.get(pair, Label.SAME) is Label.SAME for pair in screen.questions)
        checks = f" · {count_of(check.decoys, 'check')} found" * bool(check.decoys)
        return f"Last sheet: {same} of {len(screen.questions)} same{checks}"

    def _require_shown(self, pair: Cell) -> None:
        if problems := self.gallery.problems(pair):
            raise BadInput(f"That answer was not stored. {next(iter(problems.values()))}")

    def _undo(self) -> str:
        if (entry := self._session.undoable) is None:
            return "Nothing to undo."
        named = self._named(entry)
        if self._session.undo() is None:
            return "That answer had already been changed elsewhere, so nothing was undone."
        return f"Withdrew {named}."

    def _leave_out(self, screen: Screen) -> str:
        if not (failed := set().union(*map(self.gallery.not_shown, screen.pairs))):
            return "The files can be shown now, so nothing was left out."
        self._session.show(screen.questions)
        count = leave_out_unshowable(self.current.finished().catalog, failed)
        return f"Left out {count_of(count, 'file')} that cannot be shown."

    def _named(self, entry: Entry) -> str:
        earlier = not self._session.gave(entry)
        if entry.sheet:
            answers = count_of(len(self._session.together(entry)), "answer")
            return f"{'an earlier' if earlier else 'the last'} sheet's {answers}"
        names = " and ".join(self.gallery.snapshot.catalog.names(entry.pair))
        return printable(f"{'the earlier answer ' * earlier}“{entry.label}” for {names}")

    def _whose(self, by: str) -> str:
        return "Your" if by == self._session.by else f"{by}'s" if by else "The"


def _paused(reason: str) -> Json:
    names = "pair", "sheet", "sheets", "earlier", "undo", "labels", "settled", "canContinue"
    return dict.fromkeys(names) | {"paused": True, "upcoming": [], "done": 0, "message": reason}
