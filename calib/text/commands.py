"""Words a suggested command for its reader: as the shell takes it, or as a Python call.

A message names a command by its parts, as in `f"Run {command('tune', kind='video')}."`. That reads
"Run `calib tune --kind video`." in a terminal, and "Run `lib.tune(kind="video")`." in a notebook.
"""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from calib.text.notebook import in_notebook


@dataclass(frozen=True)
class Audience:
    """Who reads the sentences that are being made.

    A reader of `python` is given calls in place of commands. Commands name the `library`, if there
    is one to name. A `shared` text leaves the user's machine, and so names no folder or file.
    A `guided` reader is on the page of `calib start`, and is sent to its steps where they will do.
    """

    python: bool = False
    library: str | None = None
    shared: bool = False
    guided: bool = False


class Placeholder(str):
    """A word such as FILE or N, which the reader replaces. It is never quoted."""


FILE, FOLDER, NAME, NUMBER = map(Placeholder, ("FILE", "FOLDER", "NAME", "N"))
_TWO_FOLDERS = Placeholder("A"), Placeholder("B")

_AUDIENCE: ContextVar[Audience | None] = ContextVar("audience", default=None)
# A scan finds its library by the folder, and the others need none.
_WITHOUT_LIBRARY = ("demo", "matrix", "check", "scan")
# The calls that are not a library's method of the command's name. `{}` stands for the arguments.
_CALLS = {
    "spot-check": "lib.label_spot_check({})",
    "scan": "calib.scan({})",
    "start": "calib.scan({}).start()",
    "demo": "calib.lab_library({})",
    "matrix": "calib.matrix(FILES).save(PATH)",
    "check": "calib.check({})",
    "import": "calib.from_hashes({})",
    "labels slips": "lib.slips({})",
    "labels export": "lib.export_labels({})",
    "labels import": "lib.import_labels({})",
    "labels disagreements": "lib.disagreements({})",
}
# The tabs of the guided page that do a command's work, and the options that the page has already.
_TABS = {"label": "1 Label", "explore": "3 Explore", "export": "4 Export", "review": "5 Review"}
_OPTIONS_OF_PAGE = {"kind", "direction", "between"}
# A call gives its result as data, so it has no counterpart of these.
_OUTPUT_FORMATS = ("json", "csv", "print0", "verbose")
_KEYWORDS = {"from_": "source", "for_": "tool", "library": "store"}


def audience() -> Audience:
    """The reader that `addressing` has set. Otherwise a notebook's user, or a shell's."""
    return _AUDIENCE.get() or Audience(python=in_notebook())


@contextmanager
def addressing(reader: Audience) -> Iterator[None]:
    """Makes the sentences within the block for that reader."""
    token = _AUDIENCE.set(reader)
    try:
        yield
    finally:
        _AUDIENCE.reset(token)


def library_to_name(store: Path, stores: Sequence[Path]) -> str | None:
    """The name that a command needs to find that store among these. None if it needs none."""
    return store.stem if store in stores and len(stores) > 1 else None


def name_library(name: str | None) -> None:
    """Makes commands name this library, until the enclosing `addressing` block ends."""
    _AUDIENCE.set(replace(audience(), library=name))


def command(name: str, /, *arguments: object, **options: Any) -> str:
    """A command between backticks.

    An option that is True is a flag, and one that is None or False is left out. A list repeats its
    option. `between` takes two folders. Write `from_` and `for_` for --from and --for.
    """
    reader = audience()
    given = _given(options)
    if reader.guided and name in _TABS and given.keys() <= _OPTIONS_OF_PAGE:
        return f"“{_TABS[name]}”"
    if reader.shared and "between" in given:
        given["between"] = _TWO_FOLDERS
    if reader.python:
        return f"`{_call(name, arguments, given)}`"
    finds_library = name in _WITHOUT_LIBRARY and (name != "scan" or bool(arguments or given))
    if reader.library and not finds_library and not reader.shared:
        given.setdefault("library", reader.library)
    words = ["calib", name, *map(_shell_word, arguments), *_shell_options(given)]
    return f"`{' '.join(words)}`"


def option(name: str, value: Any = None) -> str:
    """One option between backticks: `--th N` or `th=N`. Without a value, only its name."""
    if audience().shared and name == "between" and value:
        value = _TWO_FOLDERS
    if not audience().python:
        return f"`{' '.join(_shell_options({name: True if value is None else value}))}`"
    if value is None:
        return f"`{_KEYWORDS.get(name, name)}`"
    if name == "between":
        return f"`lib.between({', '.join(map(_literal, value))})`"
    return f"`{_keyword(name, value)}`"


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in options.items() if value is not None and value is not False
    }


def _shell_options(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if value is True:
            yield flag
        elif name == "between":
            yield from (flag, *map(_shell_word, value))
        else:
            for each in value if isinstance(value, list) else [value]:
                yield from (flag, _shell_word(each))


def _shell_word(value: object) -> str:
    if isinstance(value, Placeholder):
        return value
    if isinstance(value, float):
        return f"{value:.15g}"
    # A backtick would end the command where it is set as code, so it is given by its number.
    return r"$'\x60'".join(map(shlex.quote, str(value).split("`")))


def _call(name: str, arguments: Sequence[object], options: dict[str, Any]) -> str:
    owner = "lib"
    method = name.replace("-", "_")
    options = {key: value for key, value in options.items() if key not in _OUTPUT_FORMATS}
    positional = list(map(_literal, arguments))
    if name == "scan" and not (arguments and options.keys() <= {"library"}):
        positional = ["lib.folders"]
    elif name != "scan" and (folders := options.pop("between", None)):
        owner = f"lib.between({', '.join(map(_literal, folders))})"
    if name == "recipes" and "recipe" in options:
        positional = [_literal(options.pop("recipe"))]
    if options.pop("label", False):
        method = f"label_{method}"
    if options.pop("recheck", False):
        method = "recheck"
    keywords = [_keyword(key, value) for key, value in options.items()]
    template = _CALLS.get(name)
    inside = ", ".join([*positional, *keywords])
    return template.format(inside) if template else f"{owner}.{method}({inside})"


def _keyword(name: str, value: object) -> str:
    if name == "library":
        value = f"data/{value}.sqlite"
    return f"{_KEYWORDS.get(name, name)}={_literal(value)}"


def _literal(value: object) -> str:
    if isinstance(value, Placeholder | int):
        return str(value)
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return json.dumps(str(value), ensure_ascii=False).replace("`", r"\x60")
