"""Commands that measure a library, and choose its threshold."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import calib
from calib.app.cli import charts, options
from calib.app.cli.option_groups import (
    Asking,
    ForTarget,
    OfKind,
    Out,
    Served,
    TableOut,
    WorkingLibrary,
    note_default_kind,
)
from calib.app.cli.output import (
    explained,
    missed_kinds_document,
    note,
    paragraphs,
    records,
    titled,
    wrapped,
)
from calib.core.rules.margin import DEFAULT_MARGIN
from calib.text.commands import command, option
from calib.text.wording import count_of

if TYPE_CHECKING:
    from calib.calibration.tuning.result import Tuning

# What the JSON of `tune` has of a `Tuning`: as it is, and as a list of records.
_TUNING_FIELDS = (
    "th",
    "cutoff",
    "certified",
    "exact",
    "labels",
    "radius",
    "recall_scope",
    "summary",
    "advice",
    "recipe",
    "scope",
)
_TUNING_TABLES = ("curve", "customary", "forecast")


def histogram(
    kind: OfKind,
    lib: WorkingLibrary,
    out: TableOut,
    th: Annotated[int | None, Option(help="Videos: the th for similarities. Default: 10.")] = None,
) -> None:
    """Count the pairs at each distance. For videos: of frames, and each similarity too."""
    note_default_kind(lib, kind)
    result = lib.histogram(th=th, **kind)
    if out.as_csv:
        return out.table(result.to_frame())
    document = result.to_dict()
    out.result(document, *charts.histogram(document, result.scale), *wrapped(result.summary))


def label(
    asking: Asking,
    target: ForTarget,
    kind: OfKind,
    page: Served,
    lib: WorkingLibrary,
    out: Out,
    truth: options.Truth = None,
    recheck: Annotated[bool, Option("--recheck", help="Ask again about likely slips.")] = False,
    sheets: options.Sheets = True,
    by: options.By = None,
    margin: options.Margin = DEFAULT_MARGIN,
    verbose: options.Verbose = False,
) -> None:
    """Label pairs in the browser, or from known truth. In a changed library, top up."""
    options.require_one_labeller(recheck, truth, flag="recheck")
    if recheck:
        lib.slips()  # whatever is wrong shows here, before a browser opens
        return page.serve(lib.recheck, by=by)
    note_default_kind(lib, kind, target["cutoff"])
    if truth is None:
        lib.check_label(seed=asking["seed"], **kind, **target)
        return page.serve(
            lib.label, sheets=sheets, by=by, margin=margin, **asking, **kind, **target
        )
    done = lib.label(oracle=lib.truth(truth), by=by, margin=margin, **asking, **kind, **target)
    origin = "known by construction" if lib.is_sample else "from known truth"
    lines = paragraphs(f"Took {count_of(done.asked, 'answer')} {origin}.")
    if not out.as_json:
        lines += _after_labelling(lib, done, verbose=verbose, **kind, **target)
    out.result(asdict(done), *lines)


def _after_labelling(
    lib: "calib.Library", done: "calib.Progress", *, verbose: bool, **options: Any
) -> list[str]:
    """The result so far, or else where the labelling stands."""
    try:
        tuning = lib.tune(**options)
    except calib.NotEnoughLabels:
        return wrapped(done.message)
    lines = paragraphs(str(tuning.lead))
    if verbose:
        sample = f"The sample has {count_of(done.labels, 'label')}."
        lines += [*explained(tuning.terms), *paragraphs(f"{sample} {done.message}")]
    elif not done.settled and tuning.certified:
        lines += paragraphs("The budget ran out. More answers may give a rule that finds more.")
    return lines + wrapped(f"Next: {tuning.next_step}")


def tune(
    target: ForTarget,
    kind: OfKind,
    lib: WorkingLibrary,
    out: TableOut,
    labelled: options.Labelled = False,
    verbose: options.Verbose = False,
) -> None:
    """Recommend a threshold, and say what it finds."""
    note_default_kind(lib, kind, target["cutoff"])
    tuning = lib.tune(labelled=labelled, **kind, **target)
    if out.as_csv:
        out.table(tuning.curve)
        return note(f"{tuning.summary} {tuning.basis}")
    document = _tuning_document(tuning) if out.as_json else {}  # its whole curve is slow to make
    out.result(document, *_tuning_lines(tuning, verbose=verbose))


def _tuning_document(tuning: "Tuning") -> dict[str, Any]:
    import pandas as pd  # the command starts without it

    document = {name: getattr(tuning, name) for name in _TUNING_FIELDS}
    document |= {"lead": str(tuning.lead), "next_step": tuning.next_step}
    document["target"] = str(tuning.target)
    document["label_sources"] = tuning.provenance
    document |= {name: records(getattr(tuning, name)) for name in _TUNING_TABLES}
    document["between"] = tuning.between.names if tuning.between else None
    document["weights"] = tuning.weights._asdict() if tuning.weights else None
    document["hash_alone"] = None
    if plain := tuning.hash_alone:
        best = tuning.best_plain
        figures = records(pd.DataFrame([best]))[0] if best else {"th": None}
        document["hash_alone"] = figures | {
            "summary": plain.headline,
            "curve": records(plain.curve),
        }
    document["false_matches"] = None
    if false_matches := tuning.false_matches:
        document["false_matches"] = {
            "th": false_matches.th,
            "labelled": false_matches.labelled,
            "summary": false_matches.summary,
            "origins": records(false_matches.to_frame()),
        }
    document["missed_kinds"] = missed_kinds_document(tuning.missed_kinds)
    return document


def _tuning_lines(tuning: "Tuning", *, verbose: bool) -> list[str]:
    from calib.calibration.wording.offers import offer_paragraphs

    lines = paragraphs(str(tuning.lead), *offer_paragraphs(tuning.offers))
    lines += wrapped(f"Next: {tuning.next_step}")
    if not verbose:
        answers = f"Answers: {tuning.provenance or 'none'}."
        more = f"{option('verbose')} adds the exact claim, its caveats and the tables."
        return [*lines, "", *wrapped(f"{answers} {more}")]
    lines += ["", "Terms", *explained(tuning.terms), *paragraphs(*tuning.details())]
    tables = tuning.tables()
    tables += tuning.false_matches.tables() if tuning.false_matches else []
    tables += tuning.missed_kinds.tables() if tuning.missed_kinds else []
    for table in tables:
        lines += titled(table)
    lines += charts.rates(tuning)
    if tuning.hash_alone:
        lines += ["The hash alone, without the pixels", *charts.rates(tuning.hash_alone)]
    return lines


def explore(target: ForTarget, kind: OfKind, page: Served, lib: WorkingLibrary) -> None:
    """Try thresholds with sliders, in the browser."""
    note_default_kind(lib, kind, target["cutoff"])
    lib.check_label(**kind, **target)
    page.serve(lib.explore, **kind, **target)


def export(
    target: ForTarget,
    kind: OfKind,
    lib: WorkingLibrary,
    out: Out,
    th: options.Th = None,
    tool: Annotated[
        str | None, Option("--for", metavar="TOOL", help=f"Also for json, {options.TOOLS}.")
    ] = None,
    labelled: options.Labelled = False,
    verbose: options.Verbose = False,
) -> None:
    """Write the threshold and its evidence. They go to reports/NAME/config.toml."""
    from calib.calibration.status.result import STATUS_TERMS, exported_rules

    before = exported_rules(lib.config_path)
    path = lib.export(th=th, tool=tool, labelled=labelled, **kind, **target)
    config = calib.load_config(path)
    named_kind = (kind["kind"] or "").strip().lower()
    shown = getattr(config, named_kind, None) or config
    document = {name: getattr(shown, name) for name in ("recipe", "th", "cutoff", "certified")}
    lines = [f"Wrote {path}"]
    if verbose:
        lines += ["", *explained(STATUS_TERMS)]
    for rule in config.rules.values():
        lines += _rule_lines(rule, is_unchanged=rule == before.get(rule.kind), verbose=verbose)
    if path.suffix == ".json":
        document["settings"] = config.to_dict()
    elif tool:
        worded = config.for_tool(tool)
        document |= {"settings": worded.settings, "usage": worded.usage}
        lines += worded.summary.splitlines()
    else:
        lines += ["", f"Next: {command('review')} goes through the copies."]
    out.result({"config": path} | document, *lines)


def _rule_lines(rule: "calib.Rule", *, is_unchanged: bool, verbose: bool) -> list[str]:
    from calib.calibration.wording.offers import rule_text

    unchanged = f"It is unchanged. {command('status')} gives today's verdict on it."
    if not verbose:
        return wrapped(f"{rule_text(rule)} {unchanged if is_unchanged else ''}", lead="  ")
    # An older rule's summary lacks the misses that were labelled since.
    summary = unchanged if is_unchanged else rule.evidence.summary or ""
    standing = "certified" if rule.certified else "not certified"
    return [f"  {rule}: {standing}.", *wrapped(summary, lead="    ")]


def report(
    target: ForTarget,
    kind: OfKind,
    lib: WorkingLibrary,
    out: Out,
    labelled: options.Labelled = False,
    share: Annotated[bool, Option("--share", help="Leave out thumbnails and names.")] = False,
) -> None:
    """Write one self-contained page to reports/NAME/report.html."""
    path = lib.report(labelled=labelled, share=share, **kind, **target)
    out.result({"report": path}, f"Wrote {path}")
