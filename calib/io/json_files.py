"""Reads the JSON files that other tools write."""

import json
from pathlib import Path
from typing import Any

from calib.errors import BadInput
from calib.io.csv_files import read_export


def parse_json(file: Path, text: str, remedy: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not valid JSON: {error}. {remedy}") from error


def read_json(file: Path, remedy: str) -> Any:
    return parse_json(file, read_export(file, remedy), remedy)
