"""Reads TOML files as people type them, and the same documents in JSON."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from calib.core.text_files import read_text
from calib.errors import BadInput

Parsed = TypeVar("Parsed")
Document = Mapping[str, Any]

_MAX_BYTES = 5_000_000


def is_named_json(file: Path) -> bool:
    """Whether a document is written to this file as JSON, and not as TOML."""
    return file.suffix.lower() == ".json"


def read_toml(
    file: Path, parse: Callable[[Document], Parsed], *, what: str, command: str, version: int
) -> Parsed:
    """Reads a file, checks its format, and gives what `parse` makes of it.

    `what` names the kind of file, `command` writes one, and `version` is its newest format.
    """
    try:
        text = read_text(file, limit=_MAX_BYTES, errors="replace")
    except BadInput as error:
        raise BadInput(
            f"The {what} {file} cannot be read: {error}. Check the path, or write one with "
            f"{command}."
        ) from error
    try:
        # No TOML begins with a brace. The name cannot tell: calib has saved TOML as NAME.json.
        loads = json.loads if text.lstrip().startswith("{") else tomllib.loads
        document = lower_keys(loads(re.sub("\r\n?", "\n", text)))
        found = whole(document, "format")
        if not 1 <= found <= version:
            raise BadInput(
                f"It has format {found}; this calib reads up to format {version}. Upgrade calib."
            )
        return parse(document)
    except json.JSONDecodeError as error:
        cause = f"It is not valid JSON: {error}. Correct it, or run {command} again."
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = (
            f'It is not valid TOML: {error}. Write lines such as recipe = "phash" and cutoff = '
            f"0.6, with plain quotes and spaces, or run {command} again."
        )
    except BadInput as error:
        cause = str(error)
    raise BadInput(f"The {what} {file} cannot be used. {cause}")


def refuse_misspelt(table: Document, keys: Collection[str]) -> None:
    """Refuses a key that looks like one of the `keys` which the table lacks.

    Other keys are allowed, so a slip in an optional one would go unnoticed.
    """
    absent = [key for key in keys if key not in table]
    for key in table:
        if meant := get_close_matches(key, absent, n=1, cutoff=0.8):
            raise BadInput(f"It has `{key}`, which calib does not read. Write `{meant[0]}`.")


def lower_keys(table: Document) -> dict[str, Any]:
    """The table with its keys in lower case, and with underscores for hyphens."""
    lowered = {key.strip().lower().replace("-", "_"): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise BadInput("It has one key twice, in different letter case. Keep one.")
    return lowered


def typed(table: Document, key: str) -> str:
    """A key's value as text. It is empty if the key is absent."""
    return str(table.get(key, "")).strip()


def switch(table: Document, key: str) -> bool:
    """A key's value as on or off. It is off if the key is absent."""
    text = typed(table, key)
    if text.lower() not in ("", "true", "false"):
        raise BadInput(f"It needs `{key}` as true or false, not {text}.")
    return text.lower() == "true"


def whole(table: Document, key: str) -> int:
    """A key's value as a whole number, however it was typed."""
    text = typed(table, key).removesuffix(".0")
    if not (text.isdecimal() and len(text) < 10):
        raise BadInput(f"It needs `{key}` as a whole number" + (f", not {text}." if text else "."))
    return int(text)


def number(table: Document, key: str) -> float:
    """A key's value as a number. It may have a decimal comma, or be a percentage."""
    text = typed(table, key)
    try:
        return float(text.replace(",", ".").removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        raise BadInput(
            f"It needs `{key}` as a number" + (f", not {text}." if text else ".")
        ) from None
