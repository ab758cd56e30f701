"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import calib
from calib.app.cli import output

Command = Callable[..., None]

TOOLS = "imagehash, imagededup, perception, czkawka, stash, vpdq, immich"
RECIPES = (
    "phash, dhash, dhash-12, dhash-16, ahash, plain:dhash, imagehash:phash, imagededup:phash, pdq, "
    "embed and more; add +mirror, +turns, +borders or +verify; or FILE.py:FUNCTION"
)


def _whole_th(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise calib.BadInput(
            f"--th takes a whole number, not {text}: bits, or for embeddings and +verify, "
            "thousandths. Write a distance of 0.05 as 50."
        ) from None


Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print the table as CSV.")]
LibraryName = Annotated[
    str | None, typer.Option("--library", metavar="NAME", help="Needed if there are several.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", envvar="CALIB_SCHEDULER", help="A Dask scheduler, to share the work."
    ),
]
Labelled = Annotated[
    bool, typer.Option("--labelled", help="Use just the labelled pairs, not the whole library.")
]
Th = Annotated[
    int | None,
    typer.Option(
        parser=_whole_th,
        metavar="N",
        help="Match within N bits; for embed and +verify, thousandths.",
    ),
]
Cutoff = Annotated[float | None, typer.Option(help="Videos: the share of frames to be found.")]
Kind = Annotated[
    str | None, typer.Option(metavar="image|video", help="For a library that holds both.")
]
Direction = Annotated[
    str | None,
    typer.Option(
        help="Videos: whose share counts. larger (default), smaller, or newer (in older)."
    ),
]
Recipe = Annotated[
    str | None,
    typer.Option(help=f"Pictures: {RECIPES}. Default: phash."),
]
VideoRecipe = Annotated[
    str | None,
    typer.Option(
        help="dense (default), buckets or keyframes; add -12 or -16 for size. "
        "dense takes +mirror, +turns, +borders and +audio."
    ),
]
BucketSec = Annotated[
    float | None, typer.Option(help="Seconds for each frame of buckets. Default: 5.")
]
Precision = Annotated[
    float | None, typer.Option(help="Target: the lowest precision to accept. Default: 0.95.")
]
Preset = Annotated[
    str | None, typer.Option(help="Target: conservative (0.99), general (0.95), aggressive (0.9).")
]
SimilarIsSame = Annotated[
    bool, typer.Option("--similar-is-same", help="Count a similar shot as a duplicate.")
]
Truth = Annotated[Path | None, typer.Option(help="Answer from this path,group table.")]
Label = Annotated[
    bool, typer.Option("--label", help="Answer the questions that it needs, in the browser.")
]
Budget = Annotated[int | None, typer.Option(min=0, help="New questions at most.")]
Seed = Annotated[int | None, typer.Option(help="Fixed by the first labels. Default: 0.")]
KeepGoing = Annotated[
    bool, typer.Option("--keep-going", help="Ask on after the answer is settled.")
]
Port = Annotated[int | None, typer.Option(min=0, max=65535, help="The port to listen on.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the address.")]


def store_of(name: str | None) -> Path | None:
    from calib.store.workspace import Workspace

    return None if name is None else Workspace.current().store(name)


def open_library(name: str | None, scheduler: str | None = None) -> "calib.Library":
    return calib.open(store_of(name), client=scheduler)


def open_for_one_kind(name: str | None, kind: str | None, scheduler: str | None) -> "calib.Library":
    library = open_library(name, scheduler)
    if kind is None and len(library.kinds) > 1:
        output.note("This is about the library's pictures. For its videos, add --kind video.")
    return library


def require_one_labeller(label: bool, truth: Path | None, option: str = "--label") -> None:
    if label and truth is not None:
        raise calib.BadInput(f"{option} asks a person, so it cannot go with --truth. Give one.")


def _target_options(
    precision: Precision = None,
    preset: Preset = None,
    recall: Annotated[
        float | None, typer.Option(help="Target: the lowest recall to accept.")
    ] = None,
    f_beta: Annotated[
        float | None, typer.Option(help="Target: the best F-score with this beta.")
    ] = None,
    knee: Annotated[bool, typer.Option("--knee", help="Target: the knee of the curve.")] = False,
    similar_is_same: SimilarIsSame = False,
) -> None:
    """Only its signature is used, by `with_target`."""


def _rule_options(
    th: Th = None,
    cutoff: Cutoff = None,
    config: Annotated[Path | None, typer.Option(help="Default: the exported config.")] = None,
    kind: Kind = None,
    direction: Direction = None,
) -> None:
    """Only its signature is used, by `with_rule`."""


def _gathered(into: str, template: Command, command: Command) -> Command:
    """Offers the template's options in place of the command's `into`, and gathers them into it."""
    shared = inspect.signature(template).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        gathered = {name: given.pop(name) for name in shared}
        command(**{into: gathered}, **given)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for parameter in (shared.values() if own.name == into else [own])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


with_target = functools.partial(_gathered, "target", _target_options)
with_rule = functools.partial(_gathered, "rule", _rule_options)
