"""Has griffe2md write the API reference from the docstrings. Run it as `python -m docs.api`."""

import warnings
from functools import cache
from pathlib import Path

import griffe
import griffe2md
import jinja2

import calib

DOCS = Path(__file__).parent
OPENING = """# API reference

These pages are made from the docstrings, which Jupyter also shows, as with `lib.tune?`. The
[glossary](glossary.md) explains the terms. Every error is a `CalibError`.

The examples run as tests, in a folder where `calib demo` has run. In them, `lib` is the demo's
library, `same` is an oracle that knows its duplicates, and `config` is a `Config` with `th=10`.

| Page | Has |
|---|---|
"""
# A public name, or a method of `Library`, goes on the page that lists the longest start of its
# module's name.
PAGES = {
    "The library": ("calib.entry", "calib.app.demo", "calib.library"),
    "Labelling": ("calib.library.labelling", "calib.labelling"),
    "Tuning": ("calib.library.tuning",),
    "Matching and cleaning up": ("calib.library.matching", "calib.library.cleanup"),
    "Comparing recipes": ("calib.library.comparing",),
    "Results": ("calib.calibration",),
    "Standing over time": (
        *("calib.library.standing", "calib.library.overview", "calib.calibration.status"),
        *("calib.calibration.certificates", "calib.calibration.spot_check"),
    ),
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
    "Tuning": "th cutoff certified exact labels radius lead next_step headline summary advice "
    "best_plain "
    "curve customary forecast false_matches missed_kinds to_frame export "
    "plot plot_rates plot_tradeoff plot_precision plot_recall",
    "Proposer": "fingerprint pairs",
    "FalseMatches": "summary to_frame",
    "MissedKinds": "summary to_frame",
    "Ranking": "best summary advice to_frame plot",
    "Robustness": "cutoff summary advice to_frame plot",
    "Opinion": "summary advice to_frame",
    "Status": "summary to_frame",
    "CertificateHistory": "summary to_frame plot",
    "SpotCheck": "passed summary advice to_frame",
    "Overlap": "summary to_frame",
    "Controls": "kind target precision",
    "Picker": "files",
    "Config": "recipe th cutoff certified evidence matches explain fingerprint for_tool to_json "
    "save",
    "ToolSettings": "summary to_frame",
    "Fingerprint": "hex distance",
    "Matrix": "summary missed false_matches to_frame save plot",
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
    "attribute.md.jinja": "### `{{ attribute.name }}`\n\n{{ attribute.docstring.value }}",
}
_LOADER = jinja2.ChoiceLoader([jinja2.DictLoader(_TEMPLATES), jinja2.PackageLoader("griffe2md")])
_ENVIRONMENT = griffe2md.prepare_env(jinja2.Environment(loader=_LOADER))


def public_names() -> list[str]:
    """What `calib` exports: the calls first, and then the classes."""
    names = [name for name in dir(calib) if not name.startswith("_")]
    return sorted(names, key=lambda name: (name[0].isupper(), name))


def render() -> dict[Path, str]:
    """The text of each page, and of the one that lists them."""
    entries: dict[str, dict[str, str]] = {title: {} for title in PAGES}
    for name in public_names():
        module = getattr(calib, name).__module__
        described = _inspected(module)[name]
        parts = [_markdown(described, level=2)]
        if name != "Library":
            members = (_defined(described[member]) for member in MEMBERS.get(name, "").split())
            parts += [_markdown(member, level=3) for member in members]
        entries[_page_of(module)][name] = "\n\n".join(parts)
    library = _inspected(calib.Library.__module__)["Library"]
    for name in MEMBERS["Library"].split():
        module = getattr(getattr(calib.Library, name), "__module__", calib.Library.__module__)
        entries[_page_of(module)][f"lib.{name}"] = _markdown(_defined(library[name]), level=3)
    pages, index = {}, OPENING
    for title, described in entries.items():
        path = f"reference/{title.lower().replace(' ', '-')}.md"
        pages[DOCS / path] = "\n\n".join([f"# {title}", *described.values()]) + "\n"
        index += f"| [{title}]({path}) | {', '.join(f'`{name}`' for name in described)} |\n"
    return {DOCS / "api.md": index, **pages}


def _page_of(module: str) -> str:
    titles = {package: title for title, packages in PAGES.items() for package in packages}
    return titles[max(filter(module.startswith, titles), key=len)]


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
    context = griffe2md.prepare_context(described, _STYLE | {"heading_level": level})
    return template.render(context).strip()


if __name__ == "__main__":
    for path, text in render().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
