"""The command that compares recipes."""

from typing import TYPE_CHECKING, Annotated

import typer

from calib.cli import options, output
from calib.errors import BadInput

if TYPE_CHECKING:
    from calib.comparing import CompareOptions


def recipes(
    recipe: Annotated[
        list[str] | None,
        typer.Option(help=f"Repeatable: {options.RECIPES}. Default: the first five."),
    ] = None,
    label: Annotated[
        bool, typer.Option("--label", help="Answer the questions that it needs, in the browser.")
    ] = False,
    truth: options.Truth = None,
    budget: Annotated[int | None, typer.Option(min=0, help="New questions at most.")] = None,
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
    """Rank recipes by the duplicates that each finds in this library, at the target precision."""
    if label and truth is not None:
        raise BadInput("--label asks a person, so it cannot go with --truth. Give one.")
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
    if as_json or as_csv:
        output.table(ranking.to_frame(), as_json=as_json, as_csv=as_csv)
        return output.note(f"{ranking.summary} {ranking.advice}")
    verdict = [line for text in (ranking.summary, ranking.advice) for line in output.wrapped(text)]
    output.result({}, *output.titled(ranking.table), *verdict, as_json=False)
