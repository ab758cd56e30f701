"""Reads the text files that users bring."""

import codecs
import io
import json
from collections.abc import Iterator
from itertools import chain
from math import inf
from pathlib import Path
from typing import Any

from calib.errors import BadInput
from calib.text.progress import progress

MAX_TABLE_BYTES = 1_000_000_000
_BLOCK_CHARACTERS = 1 << 18
_MARKED_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def read_text(file: Path, *, limit: int, errors: str) -> str:
    """Reads a file as UTF-8, or as its byte-order mark says.

    A `BadInput` gives the cause alone, as a clause for the caller's sentence.
    """
    return "".join(chain.from_iterable(_line_blocks(file, limit, errors)))


def _line_blocks(file: Path, limit: int, errors: str) -> Iterator[list[str]]:
    """Yields the file's lines in blocks, with their endings, which a quoted name may hold."""
    too_long = BadInput(f"it is over the limit of {limit:,} bytes")
    try:
        with file.open("rb") as stream:
            size = file.stat().st_size
            if size > limit:
                raise too_long
            head = stream.peek(1024)[:1024]
            encoding = _MARKED_ENCODINGS.get(head[:2], "utf-8")
            if "\0" in head.decode(encoding, "replace"):
                raise UnicodeError
            text = io.TextIOWrapper(stream, encoding, errors, newline="")
            lines = [text.readline(limit).removeprefix("\ufeff")]
            read = 0
            with progress(f"Reading {file.name}", measure=lambda: min(read / (size or inf), 1)):
                while lines:
                    block = "".join(lines)
                    if "\0" in block:
                        raise UnicodeError
                    read += len(block)
                    if read > limit:  # a pipe gives no size
                        raise too_long
                    yield lines
                    lines = text.readlines(_BLOCK_CHARACTERS)
    except OSError as error:
        raise BadInput(str(error.strerror)) from error
    except UnicodeError as error:
        raise BadInput("it is not UTF-8 text") from error


def export_lines(file: Path, remedy: str, *, limit: int = MAX_TABLE_BYTES) -> Iterator[str]:
    """Yields the lines of a table, or of another file that a program exported.

    It holds only a few at a time. The `remedy` ends the message of any error.
    """

    def blocks() -> Iterator[list[str]]:
        try:
            yield from _line_blocks(file, limit, "surrogateescape")
        except BadInput as error:
            raise BadInput(f"{file} cannot be read: {error}. {remedy}") from error

    return chain.from_iterable(blocks())


def read_export(file: Path, remedy: str) -> str:
    """The whole text of a file that a program exported."""
    return "".join(export_lines(file, remedy))


def parse_json(file: Path, text: str, remedy: str) -> Any:
    """Parses the `text` that was read from `file`."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not valid JSON: {error}. {remedy}") from error


def read_json(file: Path, remedy: str) -> Any:
    return parse_json(file, read_export(file, remedy), remedy)
