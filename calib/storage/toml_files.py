"""Reads TOML files as people type them."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from calib.errors import BadInput

Parsed = TypeVar("Parsed")
Table = Mapping[str, Any]

_MAX_BYTES = 5_000_000


def read_toml(
    file: Path, parse: Callable[[Table], Parsed], *, what: str, command: str, version: int
) -> Parsed:
    """`what` names the kind of file, `command` writes one, and `version` is its format number."""
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise BadInput("It is far too large to be one.")
        document = lower_keys(tomllib.loads(file.read_text("utf-8-sig")))
        if (found := whole(document, "format")) != version:
            raise BadInput(
                f"It has format {found}; this calib reads format {version}. Upgrade calib."
            )
        return parse(document)
    except OSError as error:
        cause = f"{error.strerror}. Check the path, or write one with `{command}`."
    except UnicodeDecodeError:
        cause = "It is not UTF-8 text; save it as UTF-8."
    except tomllib.TOMLDecodeError as error:
        cause = f"It is not valid TOML: {error}. Correct it, or run `{command}` again."
    except BadInput as error:
        cause = str(error)
    raise BadInput(f"The {what} {file} cannot be used. {cause}")


def lower_keys(table: Table) -> dict[str, Any]:
    lowered = {key.strip().lower().replace("-", "_"): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise BadInput("It has one key twice, in different letter case. Keep one.")
    return lowered


def whole(table: Table, key: str) -> int:
    text = str(table.get(key, "")).strip().removesuffix(".0")
    if not (text.isdecimal() and len(text) < 10):
        raise BadInput(f"It needs `{key}` as a whole number" + (f", not {text}." if text else "."))
    return int(text)


def number(table: Table, key: str) -> float:
    text = str(table.get(key, "")).strip()
    try:
        return float(text)
    except ValueError:
        raise BadInput(
            f"It needs `{key}` as a number" + (f", not {text}." if text else ".")
        ) from None
