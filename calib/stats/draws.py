"""What is stored of a sample: its ranks, how far it was drawn, and which pairs were seen."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from calib.search.protocols import Pair
from calib.stats.frame_records import FrameRecord

# How far each stratum has been drawn: its name, to the rank of its last drawn pair.
DrawnTo = Mapping[int, float]


@dataclass(frozen=True, eq=False)
class Ranks:
    """The ranks that one `sample` of one `kind` of file is drawn by.

    They come from `seed`. If the store holds another, `stored_seed`, the first draw replaces that
    and ends the kind's earlier samples. `user_seed` is the one that the library keeps.
    """

    kind: str
    sample: str
    seed: int
    stored_seed: int | None
    user_seed: int
    frame: FrameRecord

    @property
    def renewed(self) -> bool:
        return self.stored_seed not in (None, self.seed)


@dataclass(frozen=True)
class Draws:
    """All of a sample's draws, or some to add to them.

    `seen` has every pair that was drawn or shown, and `links` those that were drawn as a link.
    `false_links` has each (setting, pair) that counted against that setting's files.
    `restart` forgets the reach and the links, though not what was seen.
    """

    drawn_to: DrawnTo = field(default_factory=dict)
    seen: Set[Pair] = frozenset()
    links: Set[Pair] = frozenset()
    false_links: Set[tuple[int, Pair]] = frozenset()
    restart: bool = False

    def __bool__(self) -> bool:
        return any(vars(self).values())
