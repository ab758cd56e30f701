"""Commands that show what a recipe misses."""

from typing import TYPE_CHECKING, Annotated

import typer

from calib.app.cli import options, output

if TYPE_CHECKING:
    from calib.analyses.second_opinion.consultation import OpinionOptions


def robustness(
    sample: Annotated[
        int | None, typer.Option(min=1, help="Files to edit. Default: 100 pictures, or 12 videos.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Draws the sample, and the edits' strengths.")] = 0,
    kind: options.Kind = None,
    direction: options.Direction = None,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """Show which edits each threshold survives. It needs no labels."""
    lib = options.open_for_one_kind(library, kind, scheduler)
    result = lib.robustness(sample=sample, seed=seed, kind=kind, direction=direction)
    output.note(f"Wrote {result.write_plot(lib.reports)}")
    output.verdict(result, as_json=as_json, as_csv=as_csv)


def second_opinion(
    recipe: Annotated[
        str | None, typer.Option(help="The recipe to consult. Default: embed.")
    ] = None,
    label: options.Label = False,
    truth: options.Truth = None,
    budget: options.Budget = None,
    seed: options.Seed = None,
    keep_going: options.KeepGoing = False,
    similar_is_same: options.SimilarIsSame = False,
    port: options.Port = None,
    no_browser: options.NoBrowser = False,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Count the duplicates that the hash misses. They lie beyond its radius, near by embedding."""
    options.require_one_labeller(label, truth)
    asking: OpinionOptions = {"budget": budget, "seed": seed, "keep_going": keep_going}
    asking |= {"similar_is_same": similar_is_same}
    lib = options.open_library(library, scheduler)
    opinion = lib.second_opinion(recipe, oracle=lib.truth(truth) if truth else None, **asking)
    if label:
        arguments = {"recipe": recipe, **asking}
        return output.serve(lib, "label_second_opinion", arguments, port, no_browser, scheduler)
    [document] = output.records(opinion.to_frame())
    document |= {name: getattr(opinion, name) for name in ("asked", "settled", "summary", "advice")}
    document["label_sources"] = opinion.provenance
    texts = opinion.summary, f"Labels: {opinion.provenance or 'none'}.", opinion.advice
    output.result(document, *(line for t in texts for line in output.wrapped(t)), as_json=as_json)
