"""Single options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

import calib
from calib.text.commands import option

TOOLS = "imagehash, imagededup, perception, czkawka, stash, vpdq, immich, postgres"
RECIPES = (
    "phash, dhash, dhash-12, dhash-16, ahash, plain:dhash, imagehash:phash, imagededup:phash, pdq, "
    "embed and more; add +patches, +mirror, +turns or +borders; or FILE.py:FUNCTION"
)


def _whole_th(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise calib.BadInput(
            f"{option('th')} takes a whole number, not {text}: bits, or for embeddings, "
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
Verbose = Annotated[
    bool, Option("--verbose", "-v", help="Add the exact claim, its terms and its caveats.")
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
Recipe = Annotated[str | None, Option(help=f"Pictures: {RECIPES}. Default: phash+patches.")]
VideoRecipe = Annotated[
    str | None,
    Option(
        help="dense, buckets or keyframes; add -12 or -16 for size, or :phash. "
        "dense takes +patches, +mirror, +turns, +borders and +audio. Or FILE.py:FUNCTION. "
        "Default: dense+patches."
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
Margin = Annotated[
    float, Option(help="How far new matches may take a certificate under its target.")
]
KeepGoing = Annotated[bool, Option("--keep-going", help="Ask on after the answer is settled.")]
By = Annotated[str | None, Option(metavar="NAME", help="Who gives the labels.")]
Sheets = Annotated[bool, Option(help="Show many pairs to a screen.")]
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


def require_one_labeller(asks_person: bool, truth: Path | None, *, flag: str) -> None:
    """Refuse a table of truth beside the `flag` that asks a person."""
    if asks_person and truth is not None:
        raise calib.BadInput(
            f"{option(flag)} asks a person, so it cannot go with {option('truth')}. Give one."
        )
