"""Reads the text files that users bring."""

import io
import json
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

import webencodings

from calib.errors import BadInput
from calib.text.progress import progress

MAX_TABLE_BYTES = 1_000_000_000
_BLOCK_CHARACTERS = 1 << 18


def read_text(file: Path, *, limit: int, errors: str) -> str:
    """UTF-8, or what a byte-order mark says. `BadInput` gives the cause alone, as a clause."""
    return "".join(_lines(file, limit, errors))


def _lines(file: Path, limit: int, errors: str) -> Iterator[str]:
    """With their own endings, which a quoted name may hold."""
    too_long = BadInput(f"it is over the limit of {limit:,} bytes")
    try:
        with file.open("rb") as stream:
            if (size := file.stat().st_size) > limit:
                raise too_long
            head, encoding = webencodings.decode(stream.peek(1024)[:1024], "utf-8")
            text = io.TextIOWrapper(stream, encoding.codec_info.name, errors, newline="")
            if "\0" in head:
                raise UnicodeError
            lines, read = [text.readline(limit).removeprefix("\ufeff")], 0
            with progress(f"Reading {file.name}", measure=lambda: min(read / (size or inf), 1)):
                while lines:
                    if "\0" in (block := "".join(lines)):
                        raise UnicodeError
                    if (read := read + len(block)) > limit:  # a pipe gives no size
                        raise too_long
                    yield from lines
                    lines = text.readlines(_BLOCK_CHARACTERS)
    except OSError as error:
        raise BadInput(str(error.strerror)) from error
    except UnicodeError as error:
        raise BadInput("it is not UTF-8 text") from error


def export_lines(file: Path, remedy: str, *, limit: int = MAX_TABLE_BYTES) -> Iterator[str]:
    """Those of a table, or of another file that a program exported, a few at a time."""
    try:
        yield from _lines(file, limit, "surrogateescape")
    except BadInput as error:
        raise BadInput(f"{file} cannot be read: {error}. {remedy}") from error


def read_export(file: Path, remedy: str) -> str:
    return "".join(export_lines(file, remedy))


def parse_json(file: Path, text: str, remedy: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not valid JSON: {error}. {remedy}") from error


def read_json(file: Path, remedy: str) -> Any:
    return parse_json(file, read_export(file, remedy), remedy)
