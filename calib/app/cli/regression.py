"""Commands for the regression matrix."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import calib
from calib.app.cli import options
from calib.app.cli.exit_status import CheckFailed
from calib.app.cli.option_groups import (
    OnWorkers,
    Out,
    TableOut,
)
from calib.app.cli.output import aligned, note, wrapped
from calib.text.commands import command, option

Tolerance = Annotated[
    float | None,
    Option(help="How much worse a score may get. Default: 0.05, or the baseline's."),
]
Truth = Annotated[Path | None, Option(help="A path,group table that says which files are copies.")]
TriedRecipe = Annotated[
    str | None, Option(help="Your FILE.py:FUNCTION, or a recipe to try. Default: the baseline's.")
]


def matrix(
    files: Annotated[list[Path], Argument(help="One video alone gets a family of copies.")],
    workers: OnWorkers,
    out: TableOut,
    config: Annotated[Path | None, Option(help="Default: th=10 and cutoff=0.6.")] = None,
    th: options.Th = None,
    cutoff: options.Cutoff = None,
    direction: options.Direction = None,
    kind: Annotated[str | None, Option(help="image: --cutoff is the pictures'.")] = None,
    recipe: options.Recipe = None,
    video_recipe: options.VideoRecipe = None,
    bucket_sec: options.BucketSec = None,
    truth: Truth = None,
    control: Annotated[
        list[Path] | None,
        Option(help="An unrelated video to set beside the family; repeatable."),
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="BASELINE", help="Write a baseline for `calib check`.")
    ] = None,
    tolerance: Tolerance = None,
) -> None:
    """Draw the similarity of every two files, both ways."""
    keywords: dict[str, Any] = {
        "config": config,
        "th": th,
        "cutoff": cutoff,
        "direction": direction,
        "recipe": recipe,
        "video_recipe": video_recipe,
        "bucket_sec": bucket_sec,
        **workers,
    }
    if len(files) > 1:
        result = calib.matrix([*files, *(control or [])], kind=kind, truth=truth, **keywords)
    elif truth:
        raise calib.BadInput(
            "One video alone gets a family, whose copies are known. Give all the files that "
            f"{truth} is about, or leave {option('truth')} out."
        )
    else:
        folder = save.with_name(f"{save.stem}-files") if save else None
        result = calib.family_matrix(files[0], folder=folder, controls=control or [], **keywords)
        note(f"Made copies of the video in {result.files[1].parent}.")
    baseline = result.save(save, tolerance=tolerance) if save else None
    plot = result.write_plot()
    note(f"Wrote {plot}" + (f" and {baseline}." if baseline else "."))
    functions = {
        name: given
        for name, given in (("recipe", recipe), ("video_recipe", video_recipe))
        if given and ".py:" in given
    }
    if save and functions:
        note(f"A baseline runs no code, so name yours: {command('check', save, **functions)}.")
    if out.as_csv:
        numbered = result.to_frame().set_axis(range(1, len(result.files) + 1), axis="columns")
        return out.table(numbered.reset_index(names="path"))
    document = {
        # Files that the user named keep their spelling.
        "files": [str(file) for file in (*files, *result.files[len(files) :])],
        "matrix": [
            [None if math.isnan(score) else score for score in row]
            for row in result.scores.tolist()
        ],
        "matches": result.matches.tolist(),
        "related": result.related.tolist(),
        "missed": result.missed,
        "false_matches": result.false_matches,
        "rule": result.summary,
        "plot": plot,
        "baseline": baseline,
    }
    out.result(document, *_matrix_lines(result))


def check(
    baseline: Path,
    workers: OnWorkers,
    out: Out,
    config: Annotated[Path | None, Option(help="Try this rule. Default: the baseline's.")] = None,
    recipe: TriedRecipe = None,
    video_recipe: TriedRecipe = None,
    truth: Truth = None,
    tolerance: Tolerance = None,
) -> None:
    """Recompute a saved matrix, and exit 1 if it got worse."""
    result = calib.check(
        baseline,
        config=config,
        recipe=recipe,
        video_recipe=video_recipe,
        truth=truth,
        tolerance=tolerance,
        **workers,
    )
    document = {"passed": result.passed, "changes": list(map(asdict, result.changes))}
    if result.matrix.from_truth or result.improvements:
        document["improvements"] = list(map(asdict, result.improvements))
    out.result(document, *map(str, [*result.improvements, *result.changes]), result.summary)
    if not result.passed:
        raise CheckFailed


def _matrix_lines(result: "calib.Matrix") -> list[str]:
    """The scores, with each file's name to the right of its row, and then a key."""
    places = range(len(result.files))
    rows = [["", *(f"{column + 1:4}" for column in places)]]
    for row in places:
        rows.append([str(row + 1), *(_cell(result, row, column) for column in places)])
    table = aligned(rows, "left")
    width = max(map(len, table))
    lines = [
        f"{line:{width}}  {name}".rstrip()
        for line, name in zip(table, ["", *result.names], strict=True)
    ]
    key = [rule.matcher.score_meaning for rule in result.config.rules.values()]
    verdict = wrapped(result.verdict) if result.from_truth else []
    return [*lines, "", *key, f"* matches by {result.summary}.", *verdict]


def _cell(result: "calib.Matrix", row: int, column: int) -> str:
    score = result.scores[row, column]
    text = "   –" if math.isnan(score) else f"{score:.2f}"
    mark = "*" if result.matches[row, column] and row != column else " "
    return text + mark
