"""Has griffe2md write docs/api.md from the docstrings. Run it as `python -m docs.api`."""

import warnings
from functools import cache
from pathlib import Path

import griffe
import griffe2md
import jinja2

import calib

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# API reference

This page is made from the docstrings, which Jupyter also shows, as with `lib.tune?`. The
[glossary](glossary.md) explains the terms. Every error is a `CalibError`.

The examples run as tests, in a folder where `calib demo` has run. In them, `lib` is the demo's
library, `same` is an oracle that knows its duplicates, and `config` is a `Config` with `th=10`.
"""
# A public name goes in the section that lists the package which defines it.
SECTIONS = {
    "Getting a library": ("calib.entry", "calib.app.demo"),
    "The library": ("calib.library",),
    "Results": ("calib.calibration", "calib.labelling"),
    "In notebooks": ("calib.app.lab", "calib.ui"),
    "Rules and recipes": ("calib.core", "calib.search", "calib.io"),
    "The regression matrix": ("calib.regression",),
    "Errors": ("calib.errors",),
}
# The members of each class that are for users. Library has no others.
MEMBERS = {
    "Library": " ".join(name for name in vars(calib.Library) if not name.startswith("_")),
    "Histogram": "valley summary to_frame plot plot_labelled",
    "VideoHistogram": "plot_frames plot_similarities",
    "Progress": "summary to_frame",
    "Tuning": "th cutoff certified exact labels radius headline summary advice best_plain "
    "curve customary forecast false_matches to_frame export "
    "plot plot_rates plot_tradeoff plot_precision plot_recall",
    "Proposer": "fingerprint pairs",
    "FalseMatches": "summary to_frame",
    "Ranking": "best summary advice to_frame plot",
    "Robustness": "cutoff summary advice to_frame plot",
    "Opinion": "summary advice to_frame",
    "Status": "summary to_frame",
    "Overlap": "summary to_frame",
    "Controls": "kind target precision",
    "Picker": "files",
    "Config": "recipe th cutoff certified evidence matches explain fingerprint for_tool to_json "
    "save",
    "ToolSettings": "summary to_frame",
    "Fingerprint": "hex distance",
    "Matrix": "summary to_frame save plot",
    "Check": "passed summary to_frame plot",
}
_STYLE: griffe2md.ConfigDict = {
    "members": False,
    "line_length": 10_000,  # a longer signature would be laid out by Black, if that is installed
    "merge_init_into_class": False,
    "show_bases": False,
    "show_root_full_path": False,
    "inherited_members": False,
    "summary": False,
}
# griffe2md's own templates link each type and attribute to a heading, which this page lacks.
_TABLE = """\
| {{ section.kind.value[:-1] | title }} | Meaning |
|---|---|
{% for entry in section.value -%}
| `{{ entry.name }}` | {{ entry.description.split() | join(" ") }} |
{% endfor %}"""
_TEMPLATES = {
    "docstring/parameters.md.jinja": _TABLE,
    "docstring/attributes.md.jinja": _TABLE,
    "attribute.md.jinja": "#### `{{ attribute.name }}`\n\n{{ attribute.docstring.value }}",
}
_LOADER = jinja2.ChoiceLoader([jinja2.DictLoader(_TEMPLATES), jinja2.PackageLoader("griffe2md")])
_ENVIRONMENT = griffe2md.prepare_env(jinja2.Environment(loader=_LOADER))


def public_names() -> list[str]:
    """What `calib` exports: the calls first, and then the classes."""
    names = [name for name in dir(calib) if not name.startswith("_")]
    return sorted(names, key=lambda name: (name[0].isupper(), name))


def render() -> str:
    """The text of the page."""
    parts = [OPENING]
    for title, packages in SECTIONS.items():
        parts.append(f"## {title}")
        for name in public_names():
            module = getattr(calib, name).__module__
            if module.startswith(packages):
                described = _inspected(module)[name]
                parts.append(_markdown(described, level=3))
                for member in MEMBERS.get(name, "").split():
                    parts.append(_markdown(_defined(described[member]), level=4))
    return "\n\n".join(part.strip() for part in parts) + "\n"


@cache
def _inspected(module: str) -> griffe.Module:
    """The module as it runs, since its source lacks the options that `spelled_out` adds."""
    # griffe reads every attribute of a widget, and ipywidgets has deprecated some.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return griffe.inspect(
            module, docstring_parser=griffe.Parser.numpy, docstring_options={"warnings": False}
        )


def _defined(member: griffe.Object | griffe.Alias) -> griffe.Object:
    """The member itself, or the function of another module that it stands for."""
    if not isinstance(member, griffe.Alias):
        return member
    module, _, name = member.target_path.rpartition(".")
    function = _inspected(module)[name]
    function.parent = member.parent  # so that its signature leaves `self` out
    return function


def _markdown(described: griffe.Object, *, level: int) -> str:
    template = _ENVIRONMENT.get_template(f"{described.kind.value}.md.jinja")
    return template.render(griffe2md.prepare_context(described, _STYLE | {"heading_level": level}))


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
