"""Every command, Python call and page, in an order in which a user could take them."""

import re
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import calib
from benchmarks.dead_leaves import group_of

# The floors: what a step cannot do without. A command must also start.
START = "starting Python and numpy"
NOTHING = "decoding no file"
ALL = "decoding all files"
COPIES = "decoding the files with copies"
FEW = "decoding two files"

LABELS = 200
SAMPLE = 10


class Files(NamedTuple):
    """A library's folder and its tables, one of its originals, and a copy of that."""

    media: Path
    truth: Path
    hashes: Path
    original: Path
    copy: Path


Call = Callable[[calib.Library, Files], object]


class Step(NamedTuple):
    """A command, in which `{name}` stands for one of the `Files`, and the same as a Python call.

    A command that serves a page is timed until the page `shows` that selector.
    """

    command: str | None
    call: Call | None
    floor: str = NOTHING
    shows: str | None = None
    pictures_only: bool = False
    name: str = ""

    @property
    def title(self) -> str:
        """Its `name`, or else the words of its command up to the first option or file."""
        words = (self.command or "").split()
        return self.name or " ".join(takewhile(re.compile("[a-z][a-z-]*").fullmatch, words))


def are_copies(a: str, b: str) -> bool:
    return group_of(a) == group_of(b)


def _add_and_remove(lib: calib.Library, files: Files) -> None:
    lib.add(files.copy.read_bytes(), path=f"upload{files.copy.suffix}")
    lib.remove(f"upload{files.copy.suffix}")


def _matrix(lib: calib.Library, files: Files) -> None:
    calib.matrix([files.original, files.copy], config=lib.config_path).save("baseline.toml")


_LABELLER = ".calib-labeller[data-ready]:not([data-ready='']) img"
# A group whose files have all been compared.
_COMPARED = ".calib-group:not(:has-text('Comparing…')) img"

STEPS = (
    Step("scan {media}", lambda _, files: calib.scan(files.media, progress=False), ALL),
    Step("files", lambda lib, _: lib.files()),
    Step("histogram", lambda lib, _: lib.histogram()),
    Step("start", lambda lib, _: lib.start(), shows=".calib-steps"),
    Step("label", lambda lib, _: lib.label(), COPIES, shows=_LABELLER, name="label, to a question"),
    Step(
        f"label --truth {{truth}} --budget {LABELS}",
        lambda lib, _: lib.label(oracle=are_copies, budget=LABELS),
    ),
    Step("tune", lambda lib, _: lib.tune()),
    Step("explore", lambda lib, _: lib.explore(), shows=".calib-explorer[data-setting]"),
    Step("export", lambda lib, _: lib.export()),
    Step("status", lambda lib, _: lib.status()),
    Step("status --all", lambda *_: calib.status_all(progress=False), name="status of all"),
    Step("certificates", lambda lib, _: lib.certificates()),
    Step("report", lambda lib, _: lib.report(), FEW),
    Step("pairs", lambda lib, _: lib.pairs()),
    Step("components", lambda lib, _: lib.components()),
    Step(
        "overlap --between originals copies",
        lambda lib, _: lib.between("originals", "copies").overlap(),
    ),
    Step("lookup {copy}", lambda lib, files: lib.lookup(files.copy), FEW),
    Step("explain {original} {copy}", lambda lib, files: lib.explain(*files[-2:]), FEW),
    Step("review", None, FEW, shows=_COMPARED, name="review, to a compared group"),
    Step("groups", lambda lib, _: lib.groups(progress=False), COPIES),
    Step(None, lambda lib, _: lib.review(), name="review"),
    Step("choices", lambda lib, _: lib.choices(progress=False)),
    Step("labels export labels.csv", lambda lib, _: lib.export_labels("labels.csv")),
    Step("labels import labels.csv", lambda lib, _: lib.import_labels("labels.csv")),
    Step("labels slips", lambda lib, _: lib.slips()),
    Step("labels disagreements", lambda lib, _: lib.disagreements()),
    Step(
        "spot-check reports/media/config.toml --truth {truth}",
        lambda lib, _: lib.spot_check(lib.config_path, oracle=are_copies),
    ),
    Step(
        "matrix {original} {copy} --config reports/media/config.toml --save baseline.toml",
        _matrix,
        FEW,
    ),
    Step("check baseline.toml", lambda *_: calib.check("baseline.toml"), FEW),
    Step(
        f"robustness --sample {SAMPLE}",
        lambda lib, _: lib.robustness(sample=SAMPLE, progress=False),
        FEW,
    ),
    Step(
        f"second-opinion --recipe dhash --truth {{truth}} --budget {LABELS}",
        lambda lib, _: lib.second_opinion("dhash", oracle=are_copies, budget=LABELS),
        ALL,
        pictures_only=True,
    ),
    Step(
        f"recipes --truth {{truth}} --budget {LABELS}",
        lambda lib, _: lib.recipes(oracle=are_copies, budget=LABELS),
        ALL,
    ),
    Step(None, lambda lib, _: lib.show(lib.pairs()), FEW, name="show"),
    Step(None, lambda lib, _: lib.pick(), FEW, name="pick"),
    Step(None, _add_and_remove, FEW, name="add and remove"),
    Step("import {hashes}", lambda _, files: calib.from_hashes(files.hashes), pictures_only=True),
)
