"""Keeps a simulation's labels and draws in memory, which is many times quicker than a store."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from calib.labelling.labels import Answer
from calib.labelling.session import Entry, Saved, Version
from calib.labelling.sheets import SheetRecord
from calib.search.protocols import Pair
from calib.stats.decoys import Attention, Check
from calib.stats.draws import Draws, Ranks


@dataclass
class MemoryStore:
    """Stands in for a store's labels. It serves one session at a time, and has no undo."""

    held: dict[Pair, Answer] = field(default_factory=dict)
    draws: Draws = field(default_factory=Draws)

    _checks: list[Check] = field(default_factory=list)
    _waiting: dict[Pair, Answer] = field(default_factory=dict)
    _missed: dict[Pair, Answer] = field(default_factory=dict)
    _saves: int = 0

    def version(self) -> Version:
        return Version(0, self._saves, None)

    def sheets(self, by: str) -> SheetRecord:
        waiting = {p: answer.label for p, answer in self._waiting.items() if p not in self.held}
        return SheetRecord(list(self._checks), waiting, set(self._missed))

    def answers(self) -> dict[Pair, Answer]:
        return dict(self.held)

    def entries(self) -> list[Entry]:
        return []

    def retract(self, entry: Entry) -> bool:
        return False

    def save(
        self,
        answers: Mapping[Pair, Answer],
        ranks: Ranks | None,
        draws: Draws,
        *,
        since: Version,
        sheet: Check | None = None,
    ) -> Saved:
        self._saves += len(answers)
        if sheet is None:
            self.held |= answers
        else:
            self._checks.append(sheet)
            (self._missed if sheet.missed else self._waiting).update(answers)
            if Attention.of(self._checks).passed:
                self.held = self._waiting | self.held
                self._waiting = {}
        self.draws = Draws(
            {**self.draws.drawn_to, **draws.drawn_to}, links=self.draws.links | draws.links
        )
        return Saved(self.version(), alone=True)
