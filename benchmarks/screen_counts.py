"""How many screens a certificate takes, through the labelling widget's own requests.

Usage: python -m benchmarks.screen_counts WORK LIBRARY... [--seeds 15] [--hash-only]

Each LIBRARY holds `media/` and `truth.csv`. WORK keeps the hashes and the compared pairs. A sheet
is one screen, and so is a single pair. The simulated labeller makes no mistake, and goes on until
the page stops asking.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

import calib
from benchmarks.truths import read_groups, row, scanned
from calib.calibration.wording.progress import WIDENING
from calib.ui.gallery import Json
from calib.ui.labeller import Labeller


class Run(NamedTuple):
    """The `states` that the page got, one for each screen, and the one that it `ended` on."""

    states: Sequence[Json]
    ended: Json
    certified: bool

    @property
    def to_certificate(self) -> int:
        """The screens until the first certificate. The rest look for a better one."""
        steps = [state["progress"]["step"] for state in self.states]
        return steps.index(WIDENING) if WIDENING in steps else len(steps)

    @property
    def was_foreseen(self) -> bool:
        """Whether each estimate of the whole, from the fifth screen on, was within a third."""
        screens = len(self.states)
        totals = (state["progress"]["total"] for state in self.states[4:])
        return all(abs(total - screens) <= screens / 3 for total in totals)

    @property
    def singles(self) -> int:
        return sum(bool(state["pair"]) for state in self.states)


def answer_screens(widget: Labeller, groups: Mapping[str, str]) -> Iterator[Json]:
    """Answer every screen truly, and yield each state that the page gets. The last asks nothing."""

    def are_same(files: Sequence[int]) -> bool:
        first, second = (groups.get(widget.gallery.name(number)) for number in files)
        return first is not None and first == second  # one side of a decoy is in no group

    state = widget.state()
    while state["sheet"] or state["pair"]:
        yield state
        widget.seen(state["turn"])
        if state["sheet"]:
            differing = [n for n, files in enumerate(state["sheet"]) if not are_same(files)]
            marks = dict.fromkeys(map(str, differing), "different")
            state = widget.act(state["turn"], "confirm", marks)
        else:
            state = widget.act(state["turn"], "same" if are_same(state["pair"]) else "different")
    yield state


@contextmanager
def scratch_copy(store: Path) -> Iterator[calib.Library]:
    """Open a copy of a store. It shares the cache, so that pairs are compared only once."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copy(store, scratch))
        copy.with_suffix(".cache").symlink_to(store.with_suffix(".cache").resolve())
        yield calib.open(copy)


def run(store: Path, groups: Mapping[str, str], *, seed: int, hash_only: bool = False) -> Run:
    """Label a copy of a store that has no labels yet."""
    with scratch_copy(store) as lib:
        *states, ended = answer_screens(lib.label(seed=seed, hash_only=hash_only), groups)
        return Run(states, ended, certified=lib.tune(hash_only=hash_only).certified)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--hash-only", action="store_true")
    given = parser.parse_args()
    screen_columns = "First certificate", "In all", "Fewest to most", "Singles"
    row("Set", *screen_columns, "Labels", "Certified", "Estimate within a third")
    for folder in given.libraries:
        store = scanned(folder / "media", given.work / f"{folder.name}.sqlite").store
        groups = read_groups(folder)
        runs = [
            run(store, groups, seed=seed, hash_only=given.hash_only) for seed in range(given.seeds)
        ]
        screens = [len(each.states) for each in runs]
        row(
            folder.name,
            f"{np.median([each.to_certificate for each in runs]):g}",
            f"{np.median(screens):g}",
            f"{min(screens)} to {max(screens)}",
            f"{np.median([each.singles for each in runs]):g}",
            f"{np.median([each.ended['labels'] for each in runs]):g}",
            f"{sum(each.certified for each in runs)} of {len(runs)}",
            f"{sum(each.was_foreseen for each in runs)} of {len(runs)}",
        )


if __name__ == "__main__":
    main()
