"""Commands that show what a recipe misses, and which finds more."""

from typing import Annotated, Any

from typer import Option

from calib.app.cli import options
from calib.app.cli.option_groups import (
    Asking,
    OfKind,
    Out,
    Served,
    TableOut,
    WorkingLibrary,
    note_default_kind,
    oracle_of,
)
from calib.app.cli.output import missed_kinds_document, note, records, wrapped


def robustness(
    kind: OfKind,
    lib: WorkingLibrary,
    out: TableOut,
    sample: Annotated[
        int | None, Option(min=1, help="Files to edit. Default: 100 pictures, or 12 videos.")
    ] = None,
    seed: Annotated[int, Option(help="Draws the sample, and the edits' strengths.")] = 0,
) -> None:
    """Show which edits each threshold survives. It needs no labels."""
    note_default_kind(lib, kind)
    result = lib.robustness(sample=sample, seed=seed, **kind)
    note(f"Wrote {result.write_plot(lib.reports)}")
    out.verdict(result)


def recipes(
    asking: Asking,
    kind: OfKind,
    page: Served,
    lib: WorkingLibrary,
    out: TableOut,
    recipe: Annotated[
        list[str] | None, Option(help=f"Repeatable: {options.RECIPES}. Default: the usual ones.")
    ] = None,
    video_recipe: Annotated[
        list[str] | None, Option(help="Repeatable: as --recipe with --kind video.")
    ] = None,
    label: options.Label = False,
    truth: options.Truth = None,
    precision: options.Precision = None,
    preset: options.Preset = None,
    similar_is_same: options.SimilarIsSame = False,
) -> None:
    """Rank recipes on this library. The best finds the most at the target precision."""
    options.require_one_labeller(label, truth, flag="label")
    if video_recipe:
        recipe = [*(recipe or []), *video_recipe]
        kind["kind"] = kind["kind"] or "video"
    note_default_kind(lib, kind)
    target: dict[str, Any] = {
        "precision": precision,
        "preset": preset,
        "similar_is_same": similar_is_same,
    }
    ranking = lib.recipes(recipe, oracle=oracle_of(lib, truth), **asking, **kind, **target)
    if label:
        return page.serve(lib.label_recipes, recipes=recipe, **asking, **kind, **target)
    if truth is not None:
        note(f"Took {ranking.asked:,} new answers from {truth}.")
    out.verdict(ranking)


def second_opinion(
    asking: Asking,
    page: Served,
    lib: WorkingLibrary,
    out: Out,
    recipe: Annotated[
        str | None, Option(help="The recipe to consult. Default: phash+patches.")
    ] = None,
    label: options.Label = False,
    truth: options.Truth = None,
    similar_is_same: options.SimilarIsSame = False,
) -> None:
    """Count the duplicates that the hash misses. They lie beyond its radius, as crops do."""
    options.require_one_labeller(label, truth, flag="label")
    opinion = lib.second_opinion(
        recipe, oracle=oracle_of(lib, truth), similar_is_same=similar_is_same, **asking
    )
    if label:
        return page.serve(
            lib.label_second_opinion, recipe=recipe, similar_is_same=similar_is_same, **asking
        )
    [document] = records(opinion.to_frame())
    document |= {name: getattr(opinion, name) for name in ("asked", "settled", "summary", "advice")}
    document["label_sources"] = opinion.provenance
    document["missed_kinds"] = missed_kinds_document(opinion.missed_kinds)
    texts = opinion.summary, f"Labels: {opinion.provenance or 'none'}.", opinion.advice
    out.result(document, *(line for text in texts for line in wrapped(text)))
