"""Groups of options that a command takes as one parameter.

A parameter whose type is `Annotated[Made, make]` stands for all the options of `make`, and gets
what that returns.
"""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from typer import Option

import calib
from calib.app.cli import options
from calib.app.cli.output import Printer, note
from calib.text.commands import library_to_name, name_library, option

if TYPE_CHECKING:
    from calib.library.options import Oracle, RuleOptions, TargetOptions
    from calib.ui.widget import Widget


class KindOptions(TypedDict):
    kind: str | None
    direction: str | None


class AskingOptions(TypedDict):
    budget: int | None
    seed: int | None
    keep_going: bool


class WorkerOptions(TypedDict):
    workers: int | None
    client: str | None


class Page:
    """Where a view is served, and whether a browser is opened on it."""

    def __init__(self, port: options.Port = None, no_browser: options.NoBrowser = False) -> None:
        self.port = port
        self.browser = not no_browser

    def serve(self, view: "Callable[..., Widget]", **view_options: Any) -> None:
        """Give each tab a widget from `view(**view_options)`, until Ctrl-C."""
        from calib.app.page import serve

        def announce(address: str) -> None:
            note(f"Open {address} in a browser. Ctrl-C here stops the page.")

        make = functools.partial(view, **view_options)
        serve(make, port=self.port, browser=self.browser, announce=announce)


def store_of(name: str | None) -> Path | None:
    """The store of the library of that name, if one is given."""
    from calib.store.workspace import Workspace

    return None if name is None else Workspace.current().store(name)


def suggest_commands_for(store: Path) -> None:
    """Make the commands that are suggested from now on name this library, if they must."""
    from calib.store.workspace import Workspace

    name_library(library_to_name(store, Workspace.current().stores()))


def open_library(
    library: options.LibraryName = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    between: options.Between = None,
) -> "calib.Library":
    """Open the library that the options name."""
    lib = calib.open(store_of(library), workers=workers, client=scheduler)
    suggest_commands_for(lib.store)
    return lib.between(*between) if between else lib


def note_default_kind(lib: "calib.Library", kind: KindOptions, cutoff: float | None = None) -> None:
    """Say that a command is about the pictures, if it could also have been about the videos."""
    if kind["kind"] is None and cutoff is None and len(lib.kinds) > 1:
        note(
            f"This is about the library's pictures. For its videos, add {option('kind', 'video')}."
        )


def oracle_of(lib: "calib.Library", truth: Path | None) -> "Oracle | None":
    return lib.truth(truth) if truth else None


def _named_library(library: options.LibraryName = None) -> "calib.Library":
    return open_library(library)


def _printer(as_json: options.Json = False) -> Printer:
    return Printer(as_json=as_json)


def _table_printer(as_json: options.Json = False, as_csv: options.Csv = False) -> Printer:
    return Printer(as_json=as_json, as_csv=as_csv)


def _workers(workers: options.Workers = None, scheduler: options.Scheduler = None) -> WorkerOptions:
    return {"workers": workers, "client": scheduler}


def _kind(kind: options.Kind = None, direction: options.Direction = None) -> KindOptions:
    return {"kind": kind, "direction": direction}


def _asking(
    budget: options.Budget = None, seed: options.Seed = None, keep_going: options.KeepGoing = False
) -> AskingOptions:
    return {"budget": budget, "seed": seed, "keep_going": keep_going}


def _target(
    precision: options.Precision = None,
    preset: options.Preset = None,
    recall: Annotated[float | None, Option(help="Target: the lowest recall.")] = None,
    f_beta: Annotated[float | None, Option(help="Target: the best F-score by beta.")] = None,
    knee: Annotated[bool, Option("--knee", help="Target: the knee of the curve.")] = False,
    cost: Annotated[
        float | None,
        Option(help="Target: the lowest cost, if a false match is worth so many misses."),
    ] = None,
    cutoff: Annotated[
        float | None, Option(help="Videos: choose the best th at this cutoff. Or to go with --th.")
    ] = None,
    similar_is_same: options.SimilarIsSame = False,
    hash_only: Annotated[
        bool,
        Option(
            "--hash-only",
            help="Calibrate a plain th, where scanned pictures would get the verified rule.",
        ),
    ] = False,
) -> "TargetOptions":
    return {
        "precision": precision,
        "preset": preset,
        "recall": recall,
        "f_beta": f_beta,
        "knee": knee,
        "cost": cost,
        "cutoff": cutoff,
        "similar_is_same": similar_is_same,
        "hash_only": hash_only,
    }


def _rule(
    th: options.Th = None,
    cutoff: options.Cutoff = None,
    config: Annotated[Path | None, Option(help="Default: the exported config.")] = None,
    kind: options.Kind = None,
    direction: options.Direction = None,
) -> "RuleOptions":
    return {"th": th, "cutoff": cutoff, "config": config, "kind": kind, "direction": direction}


# A library by its name alone, and one that also takes --workers, --scheduler and --between.
NamedLibrary = Annotated["calib.Library", _named_library]
WorkingLibrary = Annotated["calib.Library", open_library]
Out = Annotated[Printer, _printer]
TableOut = Annotated[Printer, _table_printer]
OfKind = Annotated[KindOptions, _kind]
Asking = Annotated[AskingOptions, _asking]
ForTarget = Annotated["TargetOptions", _target]
ByRule = Annotated["RuleOptions", _rule]
Served = Annotated[Page, Page]
OnWorkers = Annotated[WorkerOptions, _workers]


def expanded(command: Callable[..., Any]) -> Callable[..., None]:
    """The command as Typer needs it: with each group's options in place of that parameter."""
    makers: dict[str, Callable[..., Any]] = {}
    single: list[inspect.Parameter] = []
    grouped: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        [metadata] = getattr(parameter.annotation, "__metadata__", [None])
        if callable(metadata):
            makers[parameter.name] = metadata
            grouped += inspect.signature(metadata).parameters.values()
        else:
            single.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        groups = {}
        for name, make in makers.items():
            groups[name] = make(*map(given.pop, inspect.signature(make).parameters))
        command(**groups, **given)

    every = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in single + grouped]
    run.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
    return run
