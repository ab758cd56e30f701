"""What a certificate costs a person, and how it stands up to slips.

python -m benchmarks.effort DATA [--seeds 200]

DATA holds `photos` and `cifair10`, each with `media/` and `truth.csv`. The hash alone is labelled.
"""

import argparse
import tempfile
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from loky import get_reusable_executor

from benchmarks.guarantee import KNIFE_EDGES, percent, show
from benchmarks.memory_store import MemoryStore
from benchmarks.simulation import Known
from calib.calibration.tuning.decision import Outcome, decide
from calib.collection.snapshot import Snapshot
from calib.collection.thumbnails import PictureThumbnails
from calib.core.media.synthetic.movement import Movement
from calib.core.rules.target import Target
from calib.labelling.cells import Cell, Decoy, Form
from calib.labelling.labels import Label, pair_of
from calib.labelling.session import Session, ask
from calib.labelling.sheets import Screens
from calib.search.protocols import Pair
from calib.stats.estimates import estimate
from calib.stats.file_precision import FilePrecision

PRECISION = 0.95
BUDGETS = (120, 240, 400)
# False pairs that are further apart are taken to be plainly unrelated.
_LOOK_ALIKE_BITS = 10
_DECOYS = 60


@dataclass(frozen=True)
class Labeller:
    """A simulated person, who `slips` on any answer and may overlook a look-alike.

    It overlooks at the rate `overlooks` on `sheets`, where a decoy is a look-alike unless it
    `finds_decoys`, and at the rate `overlooks_singly` elsewhere. It spots every unrelated pair.
    """

    sheets: bool = False
    slips: float = 0
    overlooks: float = 0
    overlooks_singly: float = 0
    finds_decoys: bool = False


LABELLERS = {
    "Oracle": Labeller(),
    "Oracle, 5% slips": Labeller(slips=0.05),
    "Sheets": Labeller(sheets=True),
}


@dataclass(frozen=True)
class KnownThumbnails:
    """Stands in for the thumbnails of a library whose truth is known.

    Thumbnails do for every pair that has no other among the `forms`. The `suspects` come singly if
    they are left unmarked. Every false pair is a look-alike, unless it is among the `unrelated`.
    """

    known: Known
    forms: Mapping[Pair, Form | None] = field(default_factory=dict)
    suspects: Set[Pair] = frozenset()
    unrelated: Set[Pair] = frozenset()
    decoys: Mapping[Form, Sequence[Decoy | None]] | None = None  # without them, stand-ins serve

    @classmethod
    def scan(cls, folder: Path) -> "KnownThumbnails":
        """Scans a library for `phash` alone, and measures it while its store is there."""
        with tempfile.TemporaryDirectory() as work:
            return cls.measured(Known.scan(folder, "phash", work=Path(work)))

    @classmethod
    def measured(cls, known: Known) -> "KnownThumbnails":
        """Takes the verdicts and the decoys from calib's real thumbnails."""
        real = PictureThumbnails(Snapshot(known.catalog).one("image"))
        distances = {
            pair_of(known.contents[i], known.contents[j]): distance
            for i, j, distance in known.near.tolist()
        }
        models = list(islice(cycle(distances), _DECOYS))
        return cls(
            known,
            forms={pair: real.form(pair) for pair in distances},
            suspects=set(filter(real.is_suspect, distances)),
            unrelated={pair for pair, distance in distances.items() if distance > _LOOK_ALIKE_BITS},
            decoys={
                form: [real.decoy(number, form, like) for number, like in enumerate(models)]
                for form in (Form.THUMBNAILS, Form.CLOSE_UPS)
            },
        )

    def form(self, pair: Pair) -> Form | None:
        return self.forms.get(pair, Form.THUMBNAILS)

    def is_suspect(self, pair: Pair) -> bool:
        return pair in self.suspects

    def decoy(self, number: int, form: Form, like: Pair) -> Decoy | None:
        if self.decoys:
            return self.decoys[form][number % _DECOYS]
        return Decoy(b"%d" % number, Movement(0, 0, 0, 0), moved_first=False)

    def describe_suspects(self) -> str:
        """How many of the close pairs come singly if they are left unmarked."""
        contents = self.known.contents
        near = self.known.near.tolist()
        close = {pair_of(contents[i], contents[j]) for i, j, _ in near} - self.unrelated
        copies = set(filter(self.known.same, close))
        return (
            f"{len(copies & self.suspects)} of {len(copies)} copies are suspects, and "
            f"{len((close - copies) & self.suspects)} of {len(close - copies)} look-alikes"
        )


@dataclass
class Sitting:
    """One simulated labelling. `marks` has the certified setting and the screens at each budget.

    It is `wrong` if a certificate ever was, and `blamed` if the verdict finds the hash imprecise.
    """

    marks: dict[int, tuple[int | None, int]] = field(default_factory=dict)
    pause: tuple[int | None, int, int] | None = None  # the same and the labels, at the pause
    wrong: bool = False
    blamed: bool = False


def sit(thumbnails: KnownThumbnails, who: Labeller, seed: int, budgets: Sequence[int]) -> Sitting:
    known = thumbnails.known
    store = MemoryStore()
    rng = np.random.default_rng(seed)
    session = known.start(PRECISION, seed, store=store)
    sitting = Sitting()
    screens = 0

    def says_same(pair: Cell, *, on_sheet: bool = False) -> bool:
        is_decoy = isinstance(pair, Decoy)
        same = not is_decoy and known.same(pair)
        overlooks = who.overlooks if on_sheet else who.overlooks_singly
        if overlooks:
            obvious = who.finds_decoys if is_decoy else pair in thumbnails.unrelated
            return same or (not obvious and rng.random() < overlooks)
        return same != (rng.random() < who.slips)

    def look() -> None:
        nonlocal screens
        screens += 1
        now = session.task.standing
        sitting.wrong |= known.misses(now.certified, PRECISION)
        if sitting.pause is None and (now.items is None or session.progress.optional):
            sitting.pause = now.certified, screens, session.progress.asked

    def look_and_answer(pair: Pair) -> bool:
        look()
        return says_same(pair)

    session.upcoming = list  # nothing is preloaded here
    shown = Screens(session, store.sheets, lambda: thumbnails)
    for budget in budgets:
        session.allow(budget)
        if who.sheets:
            _answer_screens(shown, says_same, look)
        else:
            ask(session, look_and_answer)
            look()
        sitting.marks[budget] = session.task.standing.certified, screens
    sitting.blamed = _blames_the_hash(session)
    return sitting


def _answer_screens(
    shown: Screens, says_same: Callable[..., bool], look: Callable[[], None]
) -> None:
    while (screen := shown.current).pairs:
        same = {pair: says_same(pair, on_sheet=screen.sheet) for pair in screen.pairs}
        labels = {
            pair: Label.SAME if is_same else Label.DIFFERENT for pair, is_same in same.items()
        }
        if screen.sheet:
            shown.confirm(screen, labels)
        else:
            shown.session.answer(labels[screen.pairs[0]])
        look()


def _blames_the_hash(session: Session) -> bool:
    sample = session.task.sample
    target = Target.of(precision=PRECISION)
    decision = decide(estimate(sample), FilePrecision(sample), target)
    return decision.outcome in (Outcome.UNDECIDED, Outcome.FILES_FALL_SHORT, Outcome.IMPRECISE)


def sit_all(thumbnails: KnownThumbnails, who: Labeller, seeds: range) -> list[Sitting]:
    return [sit(thumbnails, who, seed, BUDGETS) for seed in seeds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    given = parser.parse_args()
    pool = get_reusable_executor()
    real = {name: KnownThumbnails.scan(given.data / name) for name in ("photos", "cifair10")}
    built = {"Knife edge": KnownThumbnails(Known.built(KNIFE_EDGES["one distance"]))}
    jobs = {
        (name, label): pool.submit(sit_all, library, who, range(given.seeds))
        for name, library in (real | built).items()
        for label, who in LABELLERS.items()
    }
    for name, library in real.items():
        rows = [
            [labeller, *_figures(library.known, jobs[name, labeller].result())]
            for labeller in LABELLERS
        ]
        show(name, "|".join(["Labeller", *map(str, BUDGETS), "Pause", "Blamed", "Wrong"]), rows)
    rows = [
        [labeller, *(percent(run.wrong for run in jobs[name, labeller].result()) for name in built)]
        for labeller in LABELLERS
    ]
    show("Wrong certificates", "|".join(["Labeller", *built]), rows)


def _figures(known: Known, runs: Sequence[Sitting]) -> list[str]:
    def text(marks: Sequence[tuple]) -> str:
        share = np.mean([known.share_of_best(mark[0], PRECISION) for mark in marks])
        counts = np.mean([mark[1:] for mark in marks], axis=0)
        return f"{share:.3f} ({'; '.join(f'{count:.0f}' for count in counts)})"

    at_budgets = [text([run.marks[budget] for run in runs]) for budget in BUDGETS]
    pause = text([run.pause or (*run.marks[BUDGETS[-1]], BUDGETS[-1]) for run in runs])
    return [*at_budgets, pause, percent(r.blamed for r in runs), percent(r.wrong for r in runs)]


if __name__ == "__main__":
    main()
