"""Scans libraries whose truth is known, and scores a recipe on them."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import calib
from calib.io.user_tables import UserTable

PRECISION = 0.95


def read_groups(folder: Path) -> dict[str, str]:
    """Each file's group, from a `truth.csv` whose paths start with `media/`."""
    rows = UserTable.of(folder / "truth.csv").rows({"path": (), "group": ()})
    return {path.removeprefix("media/"): group for _, (path, group) in rows}


def read_sources(folder: Path) -> dict[str, str]:
    """Each file's `source` in `truth.csv`, such as the edit that made it. Empty if it has none."""
    rows = UserTable.of(folder / "truth.csv").rows({"path": ()}, optional=["source"])
    return {path.removeprefix("media/"): source for _, (path, source) in rows}


def distinct_groups(folder: Path) -> dict[str, str]:
    """As `read_groups`, with only one of any byte-identical files."""
    by_digest = {}
    for path, group in read_groups(folder).items():
        digest = hashlib.sha256((folder / "media" / path).read_bytes()).digest()
        by_digest[digest] = path, group
    return dict(by_digest.values())


def scanned(media: Path, store: Path, **recipes: str | None) -> calib.Library:
    """Scans a folder. A store that is there already keeps its hashes, so a second run is quick."""
    return calib.scan(media, store=store, progress=False, **recipes)


def certified_pairs(
    lib: calib.Library, same: Callable[[str, str], bool], *, budget: int, seed: int = 0
) -> pd.DataFrame | None:
    """Labels a library, and lists the pairs of its certified rule. None if it gets none."""
    lib.label(oracle=same, budget=budget, seed=seed)
    tuning = lib.tune()
    return pairs_of(lib, tuning) if tuning.certified else None


def pairs_of(lib: calib.Library, tuning: calib.Tuning) -> pd.DataFrame:
    """The pairs of pictures that the recommended rule matches."""
    return lib.pairs(config=calib.Config.of([tuning.rule()]), kind="image")


def judged(pairs: pd.DataFrame, groups: Mapping[str, str]) -> pd.DataFrame:
    """The pairs that are not byte-identical, with a column `true`."""
    pairs = pairs[~pairs.exact]
    return pairs.assign(true=pairs.a.map(groups) == pairs.b.map(groups))


def best_matches(lib: calib.Library, groups: Mapping[str, str]) -> tuple[int | None, pd.DataFrame]:
    """The th that finds the most duplicates at a true precision of 0.95, and its pairs."""
    histogram = lib.histogram(kind="image")
    scale = histogram.scale
    sizes = np.unique(list(groups.values()), return_counts=True)[1]
    # With more pairs than this, no threshold could be precise enough.
    hopeless = histogram.counts.cumsum() > (sizes @ (sizes - 1) / 2) / PRECISION
    ths = scale.ths(min(int(hopeless.argmax()) - 1, scale.radii[1]))
    pairs = judged(lib.pairs(th=max(ths, default=0), kind="image"), groups)
    matches = {th: pairs[pairs.distance <= th] for th in ths}
    precise = [th for th in ths if matches[th].true.mean() >= PRECISION]
    best = max(precise, key=lambda th: matches[th].true.sum(), default=None)
    return best, matches.get(best, pairs[:0])


def row(*cells: object) -> None:
    """Prints a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
