"""Reads the text files that users bring."""

import json
from pathlib import Path
from typing import Any

import webencodings

from calib.errors import BadInput

MAX_TABLE_BYTES = 1_000_000_000


def read_text(file: Path, *, limit: int, errors: str) -> str:
    """UTF-8, or what a byte-order mark says. `BadInput` gives the cause alone, as a clause."""
    try:
        with file.open("rb") as stream:
            size = file.stat().st_size or limit  # a pipe gives none
            if size > limit or len(data := stream.read(size + 1)) > limit:
                raise BadInput(f"it is over the limit of {limit:,} bytes")
        text: str = webencodings.decode(data, "utf-8", errors)[0]
    except OSError as error:
        raise BadInput(str(error.strerror)) from error
    except UnicodeDecodeError as error:
        raise BadInput("it is not UTF-8 text") from error
    if "\0" in text:
        raise BadInput("it is not UTF-8 text")
    return text


def read_export(file: Path, remedy: str) -> str:
    """The text of a table, or of another file that a program exported."""
    try:
        return read_text(file, limit=MAX_TABLE_BYTES, errors="surrogateescape")
    except BadInput as error:
        raise BadInput(f"{file} cannot be read: {error}. {remedy}") from error


def parse_json(file: Path, text: str, remedy: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not valid JSON: {error}. {remedy}") from error


def read_json(file: Path, remedy: str) -> Any:
    return parse_json(file, read_export(file, remedy), remedy)
