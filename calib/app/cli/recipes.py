"""Commands that show what a recipe misses, and which finds more."""

from itertools import chain
from typing import Annotated

from typer import Option

from calib.app.cli import options
from calib.app.cli.options import Asking, OfKind, Out, Served, TableOut, Work
from calib.app.cli.output import note, records, wrapped


def robustness(
    kind: OfKind,
    work: Work,
    out: TableOut,
    sample: Annotated[
        int | None, Option(min=1, help="Files to edit. Default: 100 pictures, or 12 videos.")
    ] = None,
    seed: Annotated[int, Option(help="Draws the sample, and the edits' strengths.")] = 0,
) -> None:
    """Show which edits each threshold survives. It needs no labels."""
    result = work.of_kind(kind).robustness(sample=sample, seed=seed, **kind)
    note(f"Wrote {result.write_plot(work.lib.reports)}")
    out.verdict(result)


def recipes(
    asking: Asking,
    kind: OfKind,
    page: Served,
    work: Work,
    out: TableOut,
    recipe: Annotated[
        list[str] | None, Option(help=f"Repeatable: {options.RECIPES}. Default: the first five.")
    ] = None,
    label: options.Label = False,
    truth: options.Truth = None,
    precision: options.Precision = None,
    preset: options.Preset = None,
    similar_is_same: options.SimilarIsSame = False,
) -> None:
    """Rank recipes on this library. The best finds the most at the target precision."""
    options.require_one_labeller(label, truth)
    asking |= kind | {"precision": precision, "preset": preset, "similar_is_same": similar_is_same}
    ranking = work.of_kind(kind).recipes(recipe, oracle=work.oracle(truth), **asking)
    if label:
        return page.serve(work.lib.label_recipes, recipes=recipe, **asking)
    if truth is not None:
        note(f"Took {ranking.asked:,} new answers from {truth}.")
    out.verdict(ranking)


def second_opinion(
    asking: Asking,
    page: Served,
    work: Work,
    out: Out,
    recipe: Annotated[str | None, Option(help="The recipe to consult. Default: embed.")] = None,
    label: options.Label = False,
    truth: options.Truth = None,
    similar_is_same: options.SimilarIsSame = False,
) -> None:
    """Count the duplicates that the hash misses. They lie beyond its radius, near by embedding."""
    options.require_one_labeller(label, truth)
    asking |= {"recipe": recipe, "similar_is_same": similar_is_same}
    opinion = work.lib.second_opinion(oracle=work.oracle(truth), **asking)
    if label:
        return page.serve(work.lib.label_second_opinion, **asking)
    [document] = records(opinion.to_frame())
    document |= {name: getattr(opinion, name) for name in ("asked", "settled", "summary", "advice")}
    texts = opinion.summary, f"Labels: {opinion.provenance or 'none'}.", opinion.advice
    out.result(document | {"label_sources": opinion.provenance}, *chain(*map(wrapped, texts)))
