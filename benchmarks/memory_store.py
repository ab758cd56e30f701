"""Keeps a simulation's labels and draws in memory, which is many times quicker than a store."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from calib.labelling.labels import Answer
from calib.labelling.session import Entry, Saved, Version
from calib.search.protocols import Pair
from calib.stats.draws import Draws, Ranks


@dataclass
class MemoryStore:
    """It serves one session at a time, and has no undo."""

    held: dict[Pair, Answer] = field(default_factory=dict)
    draws: Draws = field(default_factory=Draws)

    def version(self) -> Version:
        return Version(0, len(self.held), None)

    def answers(self) -> dict[Pair, Answer]:
        return dict(self.held)

    def entries(self) -> list[Entry]:
        return []

    def retract(self, entry: Entry) -> bool:
        return False

    def save(
        self, answers: Mapping[Pair, Answer], ranks: Ranks | None, draws: Draws, *, since: Version
    ) -> Saved:
        self.held |= answers
        self.draws = Draws(
            {**self.draws.drawn_to, **draws.drawn_to}, links=self.draws.links | draws.links
        )
        return Saved(self.version(), alone=True)
