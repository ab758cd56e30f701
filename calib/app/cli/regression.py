"""Commands for the regression matrix."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import calib
from calib.app.cli import options, output

if TYPE_CHECKING:
    from calib.analyses.regression.matrix import RuleOptions

Tolerance = Annotated[
    float | None,
    typer.Option(help="How much worse a score may get. Default: 0.05, or the baseline's."),
]


def matrix(
    files: Annotated[list[Path], typer.Argument(help="One video alone gets a family of copies.")],
    config: Annotated[Path | None, typer.Option(help="Default: th=10 and cutoff=0.6.")] = None,
    th: options.Th = None,
    cutoff: options.Cutoff = None,
    direction: options.Direction = None,
    recipe: options.Recipe = None,
    video_recipe: options.VideoRecipe = None,
    bucket_sec: options.BucketSec = None,
    control: Annotated[
        list[Path] | None,
        typer.Option(help="An unrelated video to set beside the family; repeatable."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="BASELINE", help="Write a baseline for `calib check`.")
    ] = None,
    tolerance: Tolerance = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """Draw the similarity of every two files, both ways."""
    rule: RuleOptions = {"config": config, "th": th, "cutoff": cutoff, "direction": direction}
    rule |= {"recipe": recipe, "video_recipe": video_recipe, "bucket_sec": bucket_sec}
    if len(files) > 1:
        result = calib.matrix([*files, *(control or [])], **rule)
    else:
        folder = save and save.with_name(f"{save.stem}-files")
        result = calib.family_matrix(files[0], folder=folder, controls=control or [], **rule)
        output.note(f"Made copies of the video in {result.files[1].parent}.")
    baseline = save and result.save(save, tolerance=tolerance)
    plot = result.write_plot()
    output.note(f"Wrote {plot}" + (f" and {baseline}." if baseline else "."))
    if as_csv:
        numbered = result.to_frame().set_axis(range(1, len(result.files) + 1), axis="columns")
        output.table(numbered.reset_index(names="path"), as_json=as_json, as_csv=True)
        return
    scores = [
        [None if math.isnan(score) else score for score in row] for row in result.scores.tolist()
    ]
    # Files that the user named keep their spelling.
    named = [str(file) for file in (*files, *result.files[len(files) :])]
    document = {"files": named, "matrix": scores, "matches": result.matches.tolist()}
    document |= {"rule": result.summary, "plot": plot, "baseline": baseline}
    output.result(document, *_describe(result), as_json=as_json)


def check(
    baseline: Path,
    config: Annotated[
        Path | None, typer.Option(help="Try this rule. Default: the baseline's.")
    ] = None,
    tolerance: Tolerance = None,
    as_json: options.Json = False,
) -> None:
    """Recompute a saved matrix, and exit 1 if it got worse."""
    result = calib.check(baseline, config=config, tolerance=tolerance)
    document = {"passed": result.passed, "changes": list(map(asdict, result.changes))}
    output.result(document, *map(str, result.changes), result.summary, as_json=as_json)
    raise typer.Exit(0 if result.passed else 1)


def _describe(result: "calib.Matrix") -> list[str]:
    rows = [
        [
            "– " if math.isnan(score) else f"{score:.2f}{'*' if match and i != j else ' '}"
            for j, (score, match) in enumerate(
                zip(result.scores[i], result.matches[i], strict=True)
            )
        ]
        for i in range(len(result.files))
    ]
    numbers = [f"{number} " for number in range(1, len(rows) + 1)]
    table = output.aligned(
        [["", *numbers], *([n, *row] for n, row in zip(numbers, rows, strict=True))], ">"
    )
    width = max(map(len, table))
    lines = [
        f"{line:{width}}  {name}".rstrip()
        for line, name in zip(table, ["", *result.names], strict=True)
    ]
    meanings = {
        "image": "Pictures score 1 − distance/bits, or 1 − distance/1000.",
        "video": "Videos score the share of the row's file that is found in the column's.",
    }
    return [
        *lines,
        "",
        *(meanings[kind] for kind in result.config.rules),
        f"* matches by {result.summary}.",
    ]
