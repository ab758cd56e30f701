"""The baseline file: a saved matrix, with its rule and its true pairs."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.media.kinds import kind_by_name
from calib.core.paths import PathLike, absolute, located, write_text
from calib.core.rules.config import FORMAT, Config, parse_config
from calib.core.rules.migration import is_verify, scores_from_verify
from calib.core.rules.toml_files import Document, is_named_json, number, read_toml
from calib.errors import BadInput
from calib.text.commands import command

DEFAULT_TOLERANCE = 0.05
DIGITS = 6


@dataclass(frozen=True, eq=False)
class Baseline:
    """A saved matrix. Its `related` pairs are `from_truth`, or else taken on trust."""

    files: Sequence[Path]
    config: Config
    scores: Floats
    related: NDArray[np.bool_]
    tolerance: float
    from_truth: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.tolerance <= 1:
            raise BadInput(
                f"A tolerance lies from 0 to 1, not {self.tolerance:g}. Try {DEFAULT_TOLERANCE}."
            )

    def save(self, path: PathLike) -> Path:
        folder = (path := located(path)).parent.resolve()
        names = [_name(file.parent.resolve() / file.name, folder) for file in self.files]
        for name in names:
            if name != name.encode(errors="replace").decode():
                raise BadInput(
                    f"{name} has a name that is not UTF-8, which a baseline cannot hold. Use a "
                    "renamed copy."
                )
        document: dict[str, Any] = {
            "format": self.config.format,
            "tolerance": self.tolerance,
            "files": names,
            "true_pairs": (np.argwhere(np.triu(self.related, 1)) + 1).tolist(),
            **({"from_truth": True} if self.from_truth else {}),
            "matrix": self.scores.round(DIGITS).tolist(),
        }
        for kind, rule in self.config.rules.items():
            document[kind] = rule.to_table()
        return write_text(path, _to_json(document) if is_named_json(path) else _to_toml(document))


def _to_toml(document: Document) -> str:
    import tomlkit

    toml = tomlkit.document()
    toml.add(tomlkit.comment("calib check on this file fails if these scores get worse."))
    toml.add(tomlkit.comment("true_pairs numbers the files from 1. Others are unrelated."))
    for key, value in document.items():
        is_long = key in ("files", "matrix")
        toml[key] = tomlkit.item(list(value)).multiline(True) if is_long else value
    return tomlkit.dumps(toml)


def _to_json(document: Document) -> str:
    """JSON has no NaN, so an unknown score is null."""
    matrix = [[None if np.isnan(score) else score for score in row] for row in document["matrix"]]
    return json.dumps({**document, "matrix": matrix}, indent=2, allow_nan=False) + "\n"


def load_baseline(path: PathLike) -> Baseline:
    file = located(path)
    parse = partial(_parse, file.parent.resolve())
    return read_toml(file, parse, what="baseline", command=_saving(), version=FORMAT)


def _parse(folder: Path, document: Document) -> Baseline:
    names = document.get("files")
    if not (isinstance(names, list) and len(names) > 1 and all(isinstance(n, str) for n in names)):
        raise BadInput(
            f"It needs `files`, a list of two paths or more. Write one with {_saving()}."
        )
    size = len(names)
    scores, pairs = _rows(document, "matrix", width=size), _rows(document, "true_pairs", width=2)
    if len(scores) != size or (scores < 0).any() or (scores > 1).any():
        raise BadInput(
            f"Its `matrix` needs a row for each of the {size} files, with scores from 0 to 1."
        )
    if not np.isin(pairs, range(1, size + 1)).all():
        raise BadInput(f"Its `true_pairs` must number the files from 1 to {size}.")
    related = np.eye(size, dtype=bool)
    related[tuple(pairs.astype(int).T - 1)] = True
    files = [_file(name, folder) for name in names]
    config = parse_config(document)
    if config.image and is_verify(config.image.evidence.converted_from or ""):
        pictures = np.array([kind_by_name(file.name) == config.image.kind for file in files])
        pictures |= config.video is None
        scores = np.where(pictures, scores_from_verify(scores, config.image), scores)
    return Baseline(
        files,
        config,
        scores=scores,
        related=related | related.T,
        tolerance=number(document, "tolerance"),
        from_truth=document.get("from_truth") is True,
    )


def _saving() -> str:
    return command("matrix", save=True)


def _name(file: Path, folder: Path) -> str:
    """Relative, unless Windows has the two on different drives."""
    return (Path(os.path.relpath(file, folder)) if file.drive == folder.drive else file).as_posix()


def _file(name: str, folder: Path) -> Path:
    """A backslash is part of a file's name if there is such a file, and else it is Windows'."""
    as_written = os.path.lexists(folder / name)
    return absolute(folder / (name if as_written else name.replace("\\", "/")))


def _rows(document: Document, key: str, *, width: int) -> Floats:
    try:
        rows: Any = document[key]
        return np.array(rows, float).reshape(len(rows), width)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise BadInput(f"It needs `{key}` as a list of rows with {width} numbers each.") from None
