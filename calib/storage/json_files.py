"""Reads the JSON files that other tools write."""

import json
from pathlib import Path
from typing import Any

from calib.errors import BadInput
from calib.storage.csv_files import MAX_TABLE_BYTES
from calib.storage.text_files import read_text


def read_export(file: Path, remedy: str) -> str:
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
