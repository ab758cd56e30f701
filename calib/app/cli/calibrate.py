"""Commands that measure a library, and choose its threshold."""

from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import calib
from calib.app.cli import charts, options
from calib.app.cli.options import Aim, Asking, Lib, OfKind, Out, Served, TableOut, Work
from calib.app.cli.output import Printer, note, records, titled, wrapped
from calib.text.commands import command

if TYPE_CHECKING:
    import pandas as pd

_TUNING_FIELDS = (
    *("th", "cutoff", "certified", "exact", "labels", "radius"),
    *("recall_scope", "summary", "advice"),
)


def histogram(
    kind: OfKind,
    work: Work,
    out: TableOut,
    th: Annotated[int | None, Option(help="Videos: the th for similarities. Default: 10.")] = None,
) -> None:
    """Count the pairs at each distance. For videos: of frames, and each similarity too."""
    result = work.of_kind(kind).histogram(th=th, **kind)
    if out.as_csv:
        return out.table(result.to_frame())
    document = result.to_dict()
    out.result(document, *charts.histogram(document, result.scale), *wrapped(result.summary))


def label(
    asking: Asking,
    target: Aim,
    kind: OfKind,
    page: Served,
    work: Work,
    out: Out,
    truth: options.Truth = None,
    recheck: Annotated[bool, Option("--recheck", help="Ask again about likely slips.")] = False,
    sheets: options.Sheets = True,
    by: options.By = None,
) -> None:
    """Label pairs in the browser, or from known truth."""
    options.require_one_labeller(recheck, truth, "--recheck")
    if recheck:
        work.lib.slips()  # whatever is wrong shows here, before a browser opens
        return page.serve(work.lib.recheck, by=by)
    lib = work.of_kind(kind, target["cutoff"])
    if truth is None:
        lib.check_label(seed=asking["seed"], **kind, **target)
        return page.serve(work.lib.label, sheets=sheets, by=by, **asking, **kind, **target)
    done = lib.label(oracle=lib.truth(truth), by=by, **asking, **kind, **target)
    origin = "known by construction" if lib.is_sample else "from known truth"
    text = f"Took {done.asked:,} answers {origin}; the sample has {done.labels:,}."
    out.result(asdict(done), text, done.message)


def export_labels(file: Path, lib: Lib, out: Out) -> None:
    """Write the labels as an a,b,label table."""
    count = lib.export_labels(file)
    out.result({"count": count}, f"Wrote {count:,} labels to {file}.")


def import_labels(file: Path, work: Work, out: Out, by: options.By = None) -> None:
    """Read labels from an a,b,label table."""
    lib = work.lib
    count = lib.import_labels(file, by=by)
    text = (
        f"Imported {count:,} labels. {command('tune')} uses them if they are a sample of this "
        f"library, and {command('tune', labelled=True)} sweeps just these pairs."
    )
    out.result({"count": count, "disagreements": records(lib.disagreements())}, text)


def disagreements(lib: Lib, out: TableOut) -> None:
    """List the imported labels that replaced another answer."""
    _to_recheck(lib.disagreements(), out)


def slips(lib: Lib, out: TableOut) -> None:
    """List the answers that contradict each other or their distance."""
    _to_recheck(lib.slips(), out)


def tune(
    target: Aim,
    kind: OfKind,
    work: Work,
    out: TableOut,
    labelled: options.Labelled = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Add every table and chart.")] = False,
) -> None:
    """Recommend a threshold. It shows precision and recall at each."""
    tuning = work.of_kind(kind, target["cutoff"]).tune(labelled=labelled, **kind, **target)
    if out.as_csv:
        out.table(tuning.curve)
        return note(f"{tuning.summary} {tuning.basis}")
    document = {name: getattr(tuning, name) for name in (*_TUNING_FIELDS, "recipe", "scope")}
    document |= {"target": str(tuning.target), "label_sources": tuning.provenance}
    document |= {key: records(getattr(tuning, key)) for key in ("curve", "customary", "forecast")}
    document["between"] = tuning.between and tuning.between.names
    document["weights"] = tuning.weights and tuning.weights._asdict()
    document["false_matches"], origins = None, tuning.false_matches
    if origins:
        about = {"th": origins.th, "labelled": origins.labelled, "summary": origins.summary}
        document["false_matches"] = about | {"origins": records(origins.to_frame())}
    sentences = tuning.headline, *tuning.notes, origins.summary if origins else "", tuning.advice
    lines = [*chain(*map(wrapped, filter(None, [*sentences, tuning.basis]))), ""]
    if verbose:
        tables = tuning.tables() + (origins.tables() if origins else [])
        lines += chain(*map(titled, tables), charts.rates(tuning))
    else:
        lines += chain(*map(titled, tuning.tables(grids=False)[:1]), ["--verbose shows the rest."])
    out.result(document, *lines)


def explore(target: Aim, kind: OfKind, page: Served, work: Work) -> None:
    """Try thresholds with sliders, in the browser."""
    work.of_kind(kind, target["cutoff"]).check_label(**kind, **target)
    page.serve(work.lib.explore, **kind, **target)


def export(
    target: Aim,
    kind: OfKind,
    work: Work,
    out: Out,
    th: options.Th = None,
    tool: Annotated[
        str | None, Option("--for", metavar="TOOL", help=f"Also for json, {options.TOOLS}.")
    ] = None,
    labelled: options.Labelled = False,
) -> None:
    """Write the threshold and its evidence. They go to reports/NAME/config.toml."""
    from calib.calibration.status.result import exported_rules

    before = exported_rules(work.lib.config_path)
    path = work.lib.export(th=th, tool=tool, labelled=labelled, **kind, **target)
    config, lines = calib.load_config(path), [f"Wrote {path}"]
    shown = getattr(config, (kind["kind"] or "").strip().lower(), None) or config
    document = {name: getattr(shown, name) for name in ("recipe", "th", "cutoff", "certified")}
    for rule in config.rules.values():
        lines.append(f"  {rule}: {'' if rule.certified else 'not '}certified.")
        summary = str(rule.evidence.get("summary", ""))
        if rule == before.get(rule.kind):  # its summary lacks the misses that were labelled since
            summary = f"It is unchanged. {command('status')} gives today's verdict on it."
        lines += wrapped(summary, lead="    ")
    if path.suffix == ".json":
        document["settings"] = config.to_dict()
    elif tool:
        worded = config.for_tool(tool)
        document |= {"settings": worded.settings, "usage": worded.usage}
        lines += worded.summary.splitlines()
    out.result({"config": path} | document, *lines)


def report(
    target: Aim,
    kind: OfKind,
    work: Work,
    out: Out,
    labelled: options.Labelled = False,
    share: Annotated[bool, Option("--share", help="Leave out thumbnails and names.")] = False,
) -> None:
    """Write one self-contained page to reports/NAME/report.html."""
    path = work.lib.report(labelled=labelled, share=share, **kind, **target)
    out.result({"report": path}, f"Wrote {path}")


def _to_recheck(found: "pd.DataFrame", out: Printer) -> None:
    out.table(found)
    if len(found):
        note(f"To answer these again, run {command('label', recheck=True)}.")
