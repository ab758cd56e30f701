"""Fits the commands that a message suggests to the place where it is read.

A message gives a command, or some options, between backticks, as the shell takes them.
"""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar

from calib.text.notebook import in_notebook

Owner = TypeVar("Owner")

# A suggested command that needs a library, and names none. A scan finds its own by the folder.
_COMMAND = re.compile(r"`calib (?!demo|matrix|check|scan |[^`]*--library)[^`]+(?=`)")
_SUGGESTION = re.compile(r"`((?:calib |--)[a-z][^`]*)`")
_PYTHON_ASIDE = re.compile(r" \(in Python, [^()]*\)")
# The calls that are not a library's method of the command's name. `{}` stands for the arguments.
_CALLS = {
    "scan": "calib.scan({})",
    "start": "calib.scan({}).start()",
    "demo": "calib.lab_library({})",
    "matrix": "calib.matrix(FILES).save(PATH)",
    "check": "calib.check({})",
    "labels export": "lib.export_labels({})",
    "labels import": "lib.import_labels({})",
    "labels disagreements": "lib.disagreements({})",
}
_KEYWORDS = {"from": "source", "for": "tool", "library": "store"}


def for_library(value: Any, option: str) -> Any:
    """Adds `option` to each command that a text suggests, or any text in a JSON value."""
    return _each_text(value, lambda text: _COMMAND.sub(lambda own: own[0] + option, text))


def for_notebook(value: Any) -> Any:
    """In a notebook, a text or any text in a JSON value suggests calls. Elsewhere it stays."""
    return _each_text(value, as_calls) if in_notebook() else value


def suggesting(advice: Callable[[Owner], str]) -> Callable[[Owner], str]:
    """Makes a method's text go through `for_notebook`."""
    return wraps(advice)(lambda owner: str(for_notebook(advice(owner))))


def as_calls(text: str) -> str:
    """Turns `calib tune --kind video` into `lib.tune(kind="video")`, and `--th 6` into `th=6`."""
    return _SUGGESTION.sub(lambda own: f"`{_in_python(own[1])}`", _PYTHON_ASIDE.sub("", text))


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(own, change) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_each_text(own, change) for own in value]
    return change(value) if isinstance(value, str) and "`" in value else value


def _in_python(suggestion: str) -> str:
    head, *rest = re.split(r"(?:^| )--", suggestion)
    options = [(name, value) for name, _, value in (own.partition(" ") for own in rest)]
    if not head:
        return ", ".join(_keyword(name, value, bare="") for name, value in options)
    words = head.split()[1:]
    name = " ".join(word for word in words if not word.isupper())
    arguments = [word for word in words if word.isupper()]
    return _call(name, arguments, options)


def _call(name: str, arguments: list[str], options: Sequence[tuple[str, str]]) -> str:
    given, method, owner = dict(options), name.replace("-", "_"), "lib"
    if folders := given.pop("between", None):
        owner += _limit(folders)
    if name == "scan" and not (arguments and given.keys() <= {"library"}):
        arguments = ["lib.folders"]
    if name == "recipes" and "recipe" in given:
        arguments = [f"[{', '.join(_literal(own) for key, own in options if key == 'recipe')}]"]
        del given["recipe"]
    if given.pop("label", None) is not None:
        method = f"label_{method}"
    if given.pop("recheck", None) is not None:
        method = "recheck"
    keywords = (_keyword(key, value, bare="=True") for key, value in given.items())
    return _CALLS.get(name, f"{owner}.{method}({{}})").replace(
        "{}", ", ".join([*arguments, *keywords])
    )


def _keyword(option: str, value: str, *, bare: str) -> str:
    if option == "between" and value:
        return f"lib{_limit(value)}"
    name = _KEYWORDS.get(option, option.replace("-", "_"))
    if not value:
        return name + ("=True" if option in ("forget-missing", "replace") else bare)
    return f"{name}={_literal(f'data/{value}.sqlite' if option == 'library' else value)}"


def _limit(folders: str) -> str:
    with suppress(ValueError):  # a name had a backtick, which cut the suggestion short
        return (
            f".between({', '.join(_literal(own, numbers=False) for own in shlex.split(folders))})"
        )
    return ""


def _literal(value: str, *, numbers: bool = True) -> str:
    """A number, or a placeholder in capitals, needs no quotes."""
    bare = r"[A-Z]+|[\d.]+" if numbers else "[AB]"
    return value if re.fullmatch(bare, value) else json.dumps(value, ensure_ascii=False)
