"""Commands that choose a threshold and put it to use."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import calib
from calib.cli import options, output

if TYPE_CHECKING:
    from calib.library import TargetOptions

_TUNING_FIELDS = (
    *("th", "cutoff", "certified", "exact", "labels", "radius"),
    *("summary", "advice", "recipe", "scope"),
)


@options.with_target
def tune(
    *,
    target: "TargetOptions",
    labelled: options.Labelled = False,
    kind: options.Kind = None,
    direction: options.Direction = None,
    library: options.LibraryName = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """Show precision and recall at every threshold, and recommend one."""
    tuning = options.open_for_one_kind(library, kind).tune(
        labelled=labelled, kind=kind, direction=direction, **target
    )
    if as_csv:
        output.table(tuning.curve, as_json=as_json, as_csv=True)
        output.note(f"{tuning.summary} {tuning.basis}")
        return
    document = {name: getattr(tuning, name) for name in _TUNING_FIELDS}
    document |= {"target": str(tuning.target), "label_sources": tuning.provenance}
    for name in ("curve", "customary", "forecast"):
        document[name] = output.records(getattr(tuning, name))
    output.result(document, *_describe(tuning), as_json=as_json)


@options.with_target
def export(
    *,
    th: options.Th = None,
    cutoff: options.Cutoff = None,
    target: "TargetOptions",
    labelled: options.Labelled = False,
    kind: options.Kind = None,
    direction: options.Direction = None,
    library: options.LibraryName = None,
    as_json: options.Json = False,
) -> None:
    """Write the threshold, its recipe and its evidence to reports/NAME/config.toml."""
    path = options.open_library(library).export(
        th=th, cutoff=cutoff, labelled=labelled, kind=kind, direction=direction, **target
    )
    config = calib.load_config(path)
    rules = config.rules
    shown = next((rules[name] for name in rules if name == (kind or "").strip().lower()), config)
    document = {name: getattr(shown, name) for name in ("recipe", "th", "cutoff", "certified")}
    lines = [f"  {rule}: {'' if rule.certified else 'not '}certified." for rule in rules.values()]
    output.result({"config": path} | document, f"Wrote {path}", *lines, as_json=as_json)


@options.with_target
def report(
    *,
    target: "TargetOptions",
    labelled: options.Labelled = False,
    kind: options.Kind = None,
    direction: options.Direction = None,
    library: options.LibraryName = None,
    as_json: options.Json = False,
) -> None:
    """Write one self-contained page to reports/NAME/report.html."""
    path = options.open_library(library).report(
        labelled=labelled, kind=kind, direction=direction, **target
    )
    output.result({"report": path}, f"Wrote {path}", as_json=as_json)


def pairs(
    th: options.Th = None,
    cutoff: options.Cutoff = None,
    config: Annotated[Path | None, typer.Option(help="Default: the exported config.")] = None,
    kind: options.Kind = None,
    direction: options.Direction = None,
    library: options.LibraryName = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List every matching pair, exact copies too."""
    matches = options.open_library(library).pairs(
        th=th, cutoff=cutoff, config=config, kind=kind, direction=direction
    )
    output.table(matches, as_json=as_json, as_csv=as_csv)
    output.note(f"Matching pairs: {len(matches):,}. Exact copies: {matches['exact'].sum():,}.")


def _describe(tuning: "calib.Tuning") -> Iterator[str]:
    for table in tuning.tables():
        rows = [[f"{'* ' * table.is_chosen(row)}{row[0]}", *row[1:]] for row in table.rows]
        yield table.title
        yield from output.aligned([table.columns, *rows], ">")
        yield from textwrap.wrap(table.note, 100)
        yield ""
    # The verdict comes last, where the eye lands in a terminal.
    yield from (tuning.basis, tuning.summary, tuning.advice)
