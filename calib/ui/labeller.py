"""The keyboard labelling widget."""

from calib.collection.showable import leave_out_unshowable
from calib.collection.snapshot import Snapshots
from calib.errors import BadInput, CalibError
from calib.labelling.labels import Label
from calib.labelling.session import Entry, Session, Task
from calib.search.protocols import Pair
from calib.text.wording import count_of, printable
from calib.ui.gallery import Json
from calib.ui.widget import Widget


class Labeller(Widget):
    """Shows a session's questions. A pair's distance reaches the browser only once it is answered.

    `command` is what to run for the result. A turn lasts while the question, and the answer that
    Undo would withdraw, stay the same.
    """

    def __init__(
        self,
        session: Session[Task],
        current: Snapshots,
        *,
        direction: str | None,
        command: str,
    ) -> None:
        super().__init__("labeller", [self.state, self.seen, self.act], current)
        self._session, self._direction, self._command = session, direction, command
        self._turn, self._last = 0, ""
        self._offered: object = None

    def state(self) -> Json:
        """Catches up with the store. The browser asks every few seconds."""
        try:
            self._session.refresh()
            state, offered = self._asking(), self._session.undoable
        except CalibError as error:  # such as a scan that is running
            state, offered = _paused(printable(str(error))), None
        if self._offered not in (None, (state["pair"], offered)):
            self._turn += 1
            self._last = "The library or its labels were changed elsewhere."
        self._offered = state["pair"], offered
        return state | {"turn": self._turn, "last": self._last, "command": self._command}

    def seen(self, turn: int) -> None:
        """The browser has put that turn's pair on the screen."""
        if turn == self._turn:
            self._session.show()

    def act(self, turn: int, action: str) -> Json:
        """Acts on a key press, unless it was meant for an earlier turn."""
        if turn != self._turn:
            return self.state() | {"last": "That key was for an earlier pair, so it did nothing."}
        question, self._last = self._session.question, ""
        try:
            if action == "undo":
                self._last = self._undo()
            elif action == "more":
                self._session.keep_going()
            elif question and action == "leave":
                self._last = self._leave_out(question)
            elif question:
                self._last = self._answer(question, Label(action))
        finally:  # even a failure may have moved the question on
            self._turn, self._offered = self._turn + 1, None
        return self.state()

    def __repr__(self) -> str:
        return f"<Labeller: {self._session.progress.message}>"

    def _asking(self) -> Json:
        session, gallery = self._session, self.gallery
        gallery.follow(self.current.now())
        question, progress, entry = session.question, session.progress, session.undoable
        omitted = len(gallery.snapshot.to_label.catalog.omitted)
        rest = f" This leaves out {count_of(omitted, 'file')} that cannot be shown."
        return {
            "pair": question and gallery.numbers(question),
            "upcoming": [gallery.numbers(pair) for pair in session.upcoming()],
            "labels": progress.labels,
            "done": progress.labels / max(progress.labels + progress.remaining, 1),
            "settled": progress.settled,
            "message": progress.message + rest * bool(omitted and not question),
            "canContinue": progress.can_continue,
            "undo": entry and {"label": entry.label, "text": self._named(entry)},
        }

    def _answer(self, question: Pair, label: Label) -> str:
        if problems := self.gallery.problems(question):
            raise BadInput(f"That answer was not stored. {next(iter(problems.values()))}")
        snapshot = self.gallery.snapshot
        collection = snapshot.one(snapshot.catalog.files_of(question[0])[0].kind, self._direction)
        if not self._session.answer(label):
            held = self._session.label_of(question)
            return f"That pair had just been answered “{held}” elsewhere. That answer stands."
        return f"Last pair: {label} · {collection.index.describe([question])[0]}"

    def _undo(self) -> str:
        if (entry := self._session.undoable) is None:
            return "Nothing to undo."
        named = self._named(entry)
        if self._session.undo() is None:
            return "That answer had already been changed elsewhere, so nothing was undone."
        return f"Withdrew {named}."

    def _leave_out(self, question: Pair) -> str:
        if not (failed := self.gallery.not_shown(question)):
            return "Both files can be shown now, so nothing was left out."
        self._session.show()
        count = leave_out_unshowable(self.current.finished().catalog, failed)
        return f"Left out {count_of(count, 'file')} that cannot be shown."

    def _named(self, entry: Entry) -> str:
        names = " and ".join(self.gallery.snapshot.catalog.names(entry.pair))
        earlier = "" if self._session.gave(entry) else "the earlier answer "
        return printable(f"{earlier}“{entry.label}” for {names}")


def _paused(reason: str) -> Json:
    nothing: Json = dict.fromkeys(("pair", "undo", "labels", "settled", "canContinue"))
    return nothing | {"paused": True, "upcoming": [], "done": 0, "message": reason}
