"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import calib

if TYPE_CHECKING:
    from calib.library import TargetOptions

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print the table as CSV.")]
LibraryName = Annotated[
    str | None, typer.Option("--library", metavar="NAME", help="Needed if there are several.")
]
Precision = Annotated[
    float | None, typer.Option(help="Target: the lowest precision to accept. Default: 0.95.")
]
Preset = Annotated[
    str | None, typer.Option(help="Target: conservative (0.99), general (0.95), aggressive (0.9).")
]
Recall = Annotated[float | None, typer.Option(help="Target: the lowest recall to accept.")]
FBeta = Annotated[float | None, typer.Option(help="Target: the best F-score with this beta.")]
Knee = Annotated[bool, typer.Option("--knee", help="Target: the knee of the curve.")]
SimilarIsSame = Annotated[
    bool, typer.Option("--similar-is-same", help="Count a similar shot as a duplicate.")
]
Labelled = Annotated[
    bool, typer.Option("--labelled", help="Use just the labelled pairs, not the whole library.")
]
Th = Annotated[int | None, typer.Option(help="Match within this many bits.")]
Port = Annotated[int | None, typer.Option(min=0, max=65535, help="The port for JupyterLab.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print JupyterLab's address.")]


def store_of(name: str | None) -> Path | None:
    from calib.storage.workspace import Workspace

    return None if name is None else Workspace.current().store(name)


def open_library(name: str | None) -> "calib.Library":
    return calib.open(store_of(name))


def target_of(
    precision: float | None,
    preset: str | None,
    recall: float | None,
    f_beta: float | None,
    knee: bool,
    similar_is_same: bool,
) -> "TargetOptions":
    return {
        "precision": precision,
        "preset": preset,
        "recall": recall,
        "f_beta": f_beta,
        "knee": knee,
        "similar_is_same": similar_is_same,
    }


def jupyter_options(port: int | None, no_browser: bool) -> list[str]:
    return ([] if port is None else [f"--port={port}"]) + ["--no-browser"] * no_browser
