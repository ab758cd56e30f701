"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import calib
from calib.app.cli.output import Printer, note
from calib.text.commands import name_library

if TYPE_CHECKING:
    from calib.ui.widget import Widget

TOOLS = "imagehash, imagededup, perception, czkawka, stash, vpdq, immich, postgres"
RECIPES = (
    "phash, dhash, dhash-12, dhash-16, ahash, plain:dhash, imagehash:phash, imagededup:phash, pdq, "
    "embed and more; add +mirror, +turns or +borders; or FILE.py:FUNCTION"
)


def _whole_th(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise calib.BadInput(
            f"--th takes a whole number, not {text}: bits, or for embeddings, "
            "thousandths. Write a distance of 0.05 as 50."
        ) from None


Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Csv = Annotated[bool, Option("--csv", help="Print the table as CSV.")]
LibraryName = Annotated[
    str | None, Option("--library", metavar="NAME", help="Needed if there are several.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", envvar="CALIB_SCHEDULER", help="A Dask scheduler to work on."),
]
Labelled = Annotated[bool, Option("--labelled", help="Sweep just the labelled pairs.")]
Th = Annotated[
    int | None, Option(parser=_whole_th, metavar="N", help="Match within N bits, or thousandths.")
]
Cutoff = Annotated[
    float | None, Option(help="The least similarity. The videos', unless --kind image.")
]
Kind = Annotated[str | None, Option(metavar="image|video", help="For a library that holds both.")]
Direction = Annotated[
    str | None,
    Option(help="Videos: whose share counts. larger (default), smaller, or newer (in older)."),
]
Recipe = Annotated[str | None, Option(help=f"Pictures: {RECIPES}. Default: phash.")]
VideoRecipe = Annotated[
    str | None,
    Option(
        help="dense (default), buckets or keyframes; add -12 or -16 for size, or :phash. "
        "dense takes +mirror, +turns, +borders and +audio."
    ),
]
BucketSec = Annotated[float | None, Option(help="Seconds for each frame of buckets. Default: 5.")]
Precision = Annotated[float | None, Option(help="Target: the lowest precision. Default: 0.95.")]
Preset = Annotated[
    str | None, Option(help="Target: conservative (0.99), general (0.95), aggressive (0.9).")
]
SimilarIsSame = Annotated[bool, Option("--similar-is-same", help="Count similar shots as same.")]
Truth = Annotated[Path | None, Option(help="Answer from this path,group table.")]
Label = Annotated[bool, Option("--label", help="Answer its questions in the browser.")]
Budget = Annotated[int | None, Option(min=0, help="New questions at most. For label --truth: 200.")]
Seed = Annotated[int | None, Option(help="Fixed by the first labels. Default: 0.")]
KeepGoing = Annotated[bool, Option("--keep-going", help="Ask on after the answer is settled.")]
By = Annotated[str | None, Option(metavar="NAME", help="Who gives the labels.")]
Sheets = Annotated[bool, Option(help="Show photographs twelve pairs to a screen.")]
Port = Annotated[int | None, Option(min=0, max=65535, help="The port to listen on.")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the address.")]


Workers = Annotated[int | None, Option(help="Files to read at once. Default: up to 8.")]
Between = Annotated[
    tuple[str, str] | None,
    Option(metavar="A B", help="Only the pairs with one file under each of these folders."),
]
Exclude = Annotated[
    list[str] | None,
    Option(metavar="GLOB", help="Leave these files or folders out. Repeatable, and remembered."),
]
Replace = Annotated[
    bool, Option("--replace", help="Go on even if the library loses over half its files.")
]
Named = dict[str, Any]


def store_of(name: str | None) -> Path | None:
    from calib.store.workspace import Workspace

    return None if name is None else Workspace.current().store(name)


def in_hand(store: Path) -> None:
    """From now on, the commands that are suggested name this library if they must."""
    from calib.store.workspace import Workspace

    stores = Workspace.current().stores()
    name_library(store.stem if store in stores and len(stores) > 1 else None)


class Opened:
    """A library, with the options that say who does its work."""

    def __init__(
        self,
        library: LibraryName = None,
        workers: Workers = None,
        scheduler: Scheduler = None,
        between: Between = None,
    ) -> None:
        self.lib = calib.open(store_of(library), **_running(workers, scheduler))
        in_hand(self.lib.store)
        if between:
            self.lib = self.lib.between(*between)

    def of_kind(self, kind: Named, cutoff: float | None = None) -> "calib.Library":
        if kind["kind"] is None and cutoff is None and len(self.lib.kinds) > 1:
            note("This is about the library's pictures. For its videos, add --kind video.")
        return self.lib

    def oracle(self, truth: Path | None) -> Callable[[str, str], bool] | None:
        return self.lib.truth(truth) if truth else None


class Page:
    def __init__(self, port: Port = None, no_browser: NoBrowser = False) -> None:
        self.port, self.browser = port, not no_browser

    def serve(self, view: "Callable[..., Widget]", **options: Any) -> None:
        from calib.app.page import serve

        def announce(address: str) -> None:
            note(f"Open {address} in a browser. Ctrl-C here stops the page.")

        make = functools.partial(view, **options)
        serve(make, port=self.port, browser=self.browser, announce=announce)


def require_one_labeller(label: bool, truth: Path | None, option: str = "--label") -> None:
    if label and truth is not None:
        raise calib.BadInput(f"{option} asks a person, so it cannot go with --truth. Give one.")


def _library(library: LibraryName = None) -> "calib.Library":
    return Opened(library).lib


def _printer(as_json: Json = False) -> Printer:
    return Printer(as_json, False)


def _table_printer(as_json: Json = False, as_csv: Csv = False) -> Printer:
    return Printer(as_json, as_csv)


def _running(workers: Workers = None, scheduler: Scheduler = None) -> Named:
    return {"workers": workers, "client": scheduler}


def _kind(kind: Kind = None, direction: Direction = None) -> Named:
    return locals()


def _asking(budget: Budget = None, seed: Seed = None, keep_going: KeepGoing = False) -> Named:
    return locals()


def _target(
    precision: Precision = None,
    preset: Preset = None,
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
    similar_is_same: SimilarIsSame = False,
    hash_only: Annotated[
        bool, Option("--hash-only", help="Pictures: stay with a plain th.")
    ] = False,
) -> Named:
    return locals()


def _rule(
    th: Th = None,
    cutoff: Cutoff = None,
    config: Annotated[Path | None, Option(help="Default: the exported config.")] = None,
    kind: Kind = None,
    direction: Direction = None,
) -> Named:
    return locals()


# A parameter of one of these types stands for all the options of the function that makes it.
Lib = Annotated["calib.Library", _library]
Work = Annotated[Opened, Opened]
Out = Annotated[Printer, _printer]
TableOut = Annotated[Printer, _table_printer]
OfKind = Annotated[Named, _kind]
Asking = Annotated[Named, _asking]
Aim = Annotated[Named, _target]
ByRule = Annotated[Named, _rule]
Served = Annotated[Page, Page]
Running = Annotated[Named, _running]


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: with each group's options in place of that parameter."""
    own = inspect.signature(command).parameters
    makers = {name: getattr(p.annotation, "__metadata__", [None])[0] for name, p in own.items()}
    groups = {name: inspect.signature(f).parameters for name, f in makers.items() if callable(f)}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        made = {name: makers[name](*map(given.pop, group)) for name, group in groups.items()}
        command(**made, **given)

    plain = [parameter for name, parameter in own.items() if name not in groups]
    shared = [parameter for group in groups.values() for parameter in group.values()]
    every = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in plain + shared]
    run.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
    return run
