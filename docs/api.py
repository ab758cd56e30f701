"""Writes docs/api.md from the docstrings. Run it as `python -m docs.api`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import calib

PAGE = Path(__file__).with_suffix(".md")
# Each section's names. After a class come its members that are for users; Library has no others.
SECTIONS = {
    "Getting a library": ["scan", "from_hashes", "open", "sample_library"],
    "The library": ["Library " + " ".join(n for n in vars(calib.Library) if n[0] != "_")],
    "Results": [
        "Histogram valley summary to_frame plot plot_labelled",
        "VideoHistogram plot_frames plot_similarities",
        "Progress summary to_frame",
        "Tuning th cutoff radius summary curve customary forecast false_matches to_frame export "
        "plot plot_rates plot_tradeoff plot_precision plot_recall",
        "FalseMatches summary to_frame",
        "Ranking best summary advice to_frame plot",
        "Robustness cutoff summary advice to_frame plot",
        "Opinion summary advice to_frame",
        "Status summary to_frame",
        "Overlap summary to_frame",
    ],
    "In notebooks": [
        "lab_library",
        "lab_controls",
        "Controls kind target precision",
        "Picker files",
    ],
    "Applying a rule": [
        "load_config",
        "Config recipe th cutoff certified evidence matches explain fingerprint for_tool to_json "
        "save",
        *("Rule", "ToolSettings summary to_frame"),
        *("fingerprint", "Fingerprint hex distance", "register_recipe"),
    ],
    "The regression matrix": [
        *("matrix", "family_matrix", "Matrix summary to_frame save plot"),
        *("check", "Check passed summary to_frame plot"),
    ],
    "Errors": [
        *(
            "CalibError",
            "BadInput",
            "NotApplicable",
            "UnreadableFile",
            "RecipeMismatch",
            "NotEnoughLabels",
        ),
        *("NoThreshold", "RefutedRule", "StoreError", "CalibWarning"),
    ],
}
OPENING = """# API reference

This page is made from the docstrings, which Jupyter also shows, as with `lib.tune?`. The
[glossary](glossary.md) explains the terms. Every error is a `CalibError`.

The examples run as tests, in a folder where `calib demo` has run. In them, `lib` is the demo's
library, `same` is an oracle that knows its duplicates, and `config` is a `Config` with `th=10`.
"""


def public() -> Iterator[tuple[str, str, Any]]:
    """Each section, with a dotted name in it and what that names."""
    for section, entries in SECTIONS.items():
        for name, *members in map(str.split, entries):
            yield section, name, (owner := getattr(calib, name))
            yield from ((section, f"{name}.{own}", vars(owner)[own]) for own in members)


def render() -> str:
    parts, sections = [OPENING], set()
    for section, name, thing in public():
        if section not in sections:
            parts.append(f"## {section}\n")
        sections.add(section)
        parts.append(f"{'####' if '.' in name else '###'} {name}\n")
        if inspect.isfunction(thing):
            parts.append(f"`{name.rpartition('.')[2]}{_signature(thing)}`\n")
        parts.append(_markdown(inspect.cleandoc(thing.__doc__)) + "\n")
    return "\n".join(parts)


def _signature(function: Any) -> str:
    given = inspect.signature(function).parameters.values()
    bare = [own.replace(annotation=own.empty) for own in given if own.name != "self"]
    return str(inspect.Signature(bare))


def _markdown(docstring: str) -> str:
    prose, *rest = re.split(r"\n\n(\w+)\n-+\n", docstring)
    for title, text in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            prose += f"\n\n```pycon\n{text}\n```"
        else:
            rows = re.findall(r"(\w+)\n((?:    .*\n?)+)", text)
            prose += f"\n\n| {title[:-1]} | Meaning |\n|---|---|"
            prose += "".join(f"\n| `{name}` | {' '.join(said.split())} |" for name, said in rows)
    return prose


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
