"""Commands that choose a threshold and write it down."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

import calib
from calib.app.cli import charts, options, output

if TYPE_CHECKING:
    from calib.stats.targets import TargetOptions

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
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """Recommend a threshold. It shows precision and recall at each."""
    tuning = options.open_for_one_kind(library, kind, scheduler).tune(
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
def explore(
    *,
    target: "TargetOptions",
    kind: options.Kind = None,
    direction: options.Direction = None,
    port: options.Port = None,
    no_browser: options.NoBrowser = False,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Try thresholds with sliders, in the browser."""
    lib = options.open_for_one_kind(library, kind, scheduler)
    lib.check_label(kind=kind, direction=direction, **target)
    output.serve(
        lib,
        "explore",
        {"kind": kind, "direction": direction, **target},
        port,
        no_browser,
        scheduler,
    )


@options.with_target
def export(
    *,
    th: options.Th = None,
    cutoff: options.Cutoff = None,
    tool: Annotated[
        str | None,
        typer.Option(
            "--for", metavar="TOOL", help=f"Also word it for {options.TOOLS}; or as json."
        ),
    ] = None,
    target: "TargetOptions",
    labelled: options.Labelled = False,
    kind: options.Kind = None,
    direction: options.Direction = None,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Write the threshold and its evidence. They go to reports/NAME/config.toml."""
    path = options.open_library(library, scheduler).export(
        th=th, cutoff=cutoff, tool=tool, labelled=labelled, kind=kind, direction=direction, **target
    )
    config = calib.load_config(path)
    rules = config.rules
    shown = next((rules[name] for name in rules if name == (kind or "").strip().lower()), config)
    document = {name: getattr(shown, name) for name in ("recipe", "th", "cutoff", "certified")}
    lines = []
    for rule in rules.values():
        lines.append(f"  {rule}: {'' if rule.certified else 'not '}certified.")
        lines += output.wrapped(str(rule.evidence.get("summary", "")), lead="    ")
    if path.suffix == ".json":
        document["settings"] = config.to_dict()
    elif tool:
        worded = config.for_tool(tool)
        document |= {"settings": worded.settings, "usage": worded.usage}
        lines += [f"For {worded.tool}:", *(f"  {line}" for line in worded.lines), worded.usage]
    output.result({"config": path} | document, f"Wrote {path}", *lines, as_json=as_json)


@options.with_target
def report(
    *,
    target: "TargetOptions",
    labelled: options.Labelled = False,
    share: Annotated[
        bool, typer.Option("--share", help="Leave out thumbnails and names: report-shared.html.")
    ] = False,
    kind: options.Kind = None,
    direction: options.Direction = None,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Write one self-contained page to reports/NAME/report.html."""
    path = options.open_library(library, scheduler).report(
        labelled=labelled, share=share, kind=kind, direction=direction, **target
    )
    output.result({"report": path}, f"Wrote {path}", as_json=as_json)


@options.with_target
def status(
    *,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if the config is outdated or refuted.")
    ] = False,
    target: "TargetOptions",
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Say where the library stands, and what to do next."""
    result = options.open_library(library, scheduler).status(**target)
    lines = [line for name, text in result.rows for line in output.wrapped(text, lead=f"{name:10}")]
    output.result(asdict(result), *lines, as_json=as_json)
    if check and not result.passed:
        raise typer.Exit(1)


def _describe(tuning: "calib.Tuning") -> Iterator[str]:
    for table in tuning.tables():
        yield from output.titled(table)
    yield from charts.rates(tuning)
    # The verdict comes last, where the eye lands in a terminal.
    for text in (tuning.basis, tuning.headline, *tuning.notes, tuning.advice):
        yield from output.wrapped(text)
