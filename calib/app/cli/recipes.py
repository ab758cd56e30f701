"""The command that compares recipes."""

from typing import TYPE_CHECKING, Annotated

import typer

from calib.app.cli import options, output

if TYPE_CHECKING:
    from calib.analyses.ranking.comparison import CompareOptions


def recipes(
    recipe: Annotated[
        list[str] | None,
        typer.Option(help=f"Repeatable: {options.RECIPES}. Default: the first five."),
    ] = None,
    label: options.Label = False,
    truth: options.Truth = None,
    budget: options.Budget = None,
    seed: options.Seed = None,
    keep_going: options.KeepGoing = False,
    precision: options.Precision = None,
    preset: options.Preset = None,
    similar_is_same: options.SimilarIsSame = False,
    kind: options.Kind = None,
    direction: options.Direction = None,
    port: options.Port = None,
    no_browser: options.NoBrowser = False,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """Rank recipes on this library. The best finds the most at the target precision."""
    options.require_one_labeller(label, truth)
    asking: CompareOptions = {"budget": budget, "seed": seed, "keep_going": keep_going}
    asking |= {"precision": precision, "preset": preset, "similar_is_same": similar_is_same}
    asking |= {"kind": kind, "direction": direction}
    lib = options.open_for_one_kind(library, kind, scheduler)
    ranking = lib.recipes(recipe, oracle=lib.truth(truth) if truth else None, **asking)
    if label:
        arguments = {"recipes": recipe, **asking}
        return output.serve(lib, "label_recipes", arguments, port, no_browser, scheduler)
    if truth is not None:
        output.note(f"Took {ranking.asked:,} new answers from {truth}.")
    output.verdict(ranking, as_json=as_json, as_csv=as_csv)
