"""Commands for the regression matrix."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import calib
from calib.app.cli import options
from calib.app.cli.exit_status import CheckFailed
from calib.app.cli.options import Out, Running, TableOut
from calib.app.cli.output import aligned, note

Tolerance = Annotated[
    float | None,
    Option(help="How much worse a score may get. Default: 0.05, or the baseline's."),
]


def matrix(
    files: Annotated[list[Path], Argument(help="One video alone gets a family of copies.")],
    running: Running,
    out: TableOut,
    config: Annotated[Path | None, Option(help="Default: th=10 and cutoff=0.6.")] = None,
    th: options.Th = None,
    cutoff: options.Cutoff = None,
    direction: options.Direction = None,
    kind: Annotated[str | None, Option(help="image: --cutoff is the pictures'.")] = None,
    recipe: options.Recipe = None,
    video_recipe: options.Recipe = None,
    bucket_sec: options.BucketSec = None,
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
    rule: options.Named = {"config": config, "th": th, "cutoff": cutoff, "direction": direction}
    rule |= {"recipe": recipe, "video_recipe": video_recipe, "bucket_sec": bucket_sec} | running
    if len(files) > 1:
        result = calib.matrix([*files, *(control or [])], kind=kind, **rule)
    else:
        folder = save and save.with_name(f"{save.stem}-files")
        result = calib.family_matrix(files[0], folder=folder, controls=control or [], **rule)
        note(f"Made copies of the video in {result.files[1].parent}.")
    baseline = save and result.save(save, tolerance=tolerance)
    plot = result.write_plot()
    note(f"Wrote {plot}" + (f" and {baseline}." if baseline else "."))
    if out.as_csv:
        numbered = result.to_frame().set_axis(range(1, len(result.files) + 1), axis="columns")
        return out.table(numbered.reset_index(names="path"))
    scores = [[None if math.isnan(own) else own for own in row] for row in result.scores.tolist()]
    # Files that the user named keep their spelling.
    named = [str(file) for file in (*files, *result.files[len(files) :])]
    document = {"files": named, "matrix": scores, "matches": result.matches.tolist()}
    document |= {"rule": result.summary, "plot": plot, "baseline": baseline}
    out.result(document, *_describe(result))


def check(
    baseline: Path,
    running: Running,
    out: Out,
    config: Annotated[Path | None, Option(help="Try this rule. Default: the baseline's.")] = None,
    tolerance: Tolerance = None,
) -> None:
    """Recompute a saved matrix, and exit 1 if it got worse."""
    result = calib.check(baseline, config=config, tolerance=tolerance, **running)
    document = {"passed": result.passed, "changes": list(map(asdict, result.changes))}
    out.result(document, *map(str, result.changes), result.summary)
    if not result.passed:
        raise CheckFailed


def _describe(result: "calib.Matrix") -> list[str]:
    rows = [["", *(f"{n + 1:4}" for n in range(len(result.files)))]]
    for i, scores in enumerate(result.scores):
        marks = ("*" if match and i != j else " " for j, match in enumerate(result.matches[i]))
        cells = ("   –" if math.isnan(score) else f"{score:.2f}" for score in scores)
        rows.append([str(i + 1), *map(str.__add__, cells, marks)])
    width = max(map(len, table := aligned(rows, "left")))
    lines = (f"{a:{width}}  {b}".rstrip() for a, b in zip(table, ["", *result.names], strict=True))
    key = [rule.matcher.score_meaning for rule in result.config.rules.values()]
    return [*lines, "", *key, f"* matches by {result.summary}."]
